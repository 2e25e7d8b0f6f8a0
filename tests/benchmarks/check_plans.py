#!/usr/bin/env python3
"""Compares the planner's predictions with measurements. Run it on an idle machine.

For each job and count of ranks it prints the worst rank's error in bytes sent and in memory. On two
ranks it also races `auto` against each uniform sharding. Exits with 1 if a target is missed.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
JOBS = [str(ROOT / f"jobs/bench-{name}.yaml") for name in ("kaggle", "multihot", "dcnv2")]
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
RANK_LINE = re.compile(r"^ +\d+ +\d+ +\d+ +\S+ \S+ +(\S+) (\S+) +\S+ +\S+ +(\d+) +\d+$", re.M)
# Replicating these jobs' tables is far slower than any of these, and needs twice the memory.
SHARDINGS = ["auto", "table_wise", "row_wise", "table_row_wise", "column_wise"]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def bench(options: argparse.Namespace, job: str, ranks: int, *flags: str) -> h5py.File:
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks), options.program]
    output_of(*launcher, "bench", job, "--out", options.out, "--steps", str(options.steps), *flags)
    return h5py.File(Path(options.out) / "bench.h5")


def worst_error(planned: list[float], measured: NDArray[np.float64]) -> float:
    return float(max(np.array(planned) / measured - 1, key=abs))


def check_forecast(options: argparse.Namespace, job: str, ranks: int) -> bool:
    lines = RANK_LINE.findall(output_of(options.program, "plan", job, "--ranks", str(ranks)))
    with bench(options, job, ranks, "--repeats", "1") as file:
        run = file["runs/0/0"]
        sent = np.sum([phase[()] for phase in run["bytes_sent"].values()], axis=0) / options.steps
        peak = run["peak_memory_bytes"][()]
    traffic = worst_error([float(line[2]) for line in lines], sent)
    memory = worst_error([float(line[0]) * UNITS[line[1]] for line in lines], peak)
    print(f"{Path(job).stem} on {ranks} ranks: bytes sent {traffic:+.1%}, memory {memory:+.1%}")
    return abs(traffic) <= 0.05 and abs(memory) <= 0.15


def check_speed(options: argparse.Namespace, job: str) -> bool:
    varied = "embedding.sharding=" + ",".join(SHARDINGS)
    with bench(options, job, 2, "--vary", varied, "--repeats", str(options.repeats)) as file:
        rates = file["summary/samples_per_second"][()]
    ratio = rates[0] / np.nanmax(rates[1:])
    listed = ", ".join(f"{name} {rate:.0f}" for name, rate in zip(SHARDINGS, rates) if rate > 0)
    print(f"{Path(job).stem} on 2 ranks: auto is {ratio:.3f} of the best; samples/s: {listed}")
    return bool(ratio >= 0.95)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--program", default=str(ROOT / "build/bin/sparsedist"))
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3, help="of the race; 0 leaves it out")
    options = parser.parse_args()
    met = []
    with tempfile.TemporaryDirectory() as options.out:
        for job in options.jobs:
            met += [check_forecast(options, job, ranks) for ranks in options.ranks]
            if options.repeats > 0:
                met.append(check_speed(options, job))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
