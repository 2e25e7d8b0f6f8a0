#!/usr/bin/env python3
"""How a step's time and a rank's memory grow with the batch, the rows and the ids of a sample, and
how fast `predict` is beside training. Needs h5py and PyYAML; see docs/performance.md."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import yaml

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SPARSEDIST", ROOT / "build/bin/sparsedist")


def run(*arguments):
    """Returns the seconds that it took on two ranks."""
    start = time.perf_counter()
    command = ["mpirun", "-n", "2", PROGRAM, *arguments]
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def train(job, folder):
    """Returns the median step's seconds and all ranks' peak bytes."""
    (folder / "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    run("train", folder / "job.yaml", "--out", folder / "run", "--overwrite")
    with h5py.File(folder / "run/results.h5") as file:
        return np.median(file["steps/seconds"][3:]), file["ranks/peak_memory_bytes"][()].sum()


def scaled(path, batch=1, rows=1, ids=1):
    """With tables a tenth of the job's, so that ten times those fit."""
    job = yaml.safe_load(path.read_text())
    job["train"] |= {"batch": job["train"]["batch"] * batch, "steps": 30, "epochs": 100}
    job["data"]["synthetic"]["samples"] = 8 * job["train"]["batch"]
    for table in job["tables"].values():
        table["rows"] = -(-table["rows"] // 10) * rows
        table["ids_per_sample"] = table.get("ids_per_sample", 1) * ids
    return job


def compare_sizes(path, folder):
    seconds, peak = train(scaled(path), folder)
    for name in ("batch", "rows", "ids"):
        more_seconds, more_bytes = train(scaled(path, **{name: 10}), folder)
        print(f"10 x {name}: time x {more_seconds / seconds:.1f}, memory x {more_bytes / peak:.1f}")


def compare_predict(path, folder, samples=400_000):
    """The rate of further rows, from reading to writing, leaves out loading the model."""
    job = yaml.safe_load(path.read_text()) | {"checkpoint": {"at_end": True}}
    job["data"]["synthetic"]["samples"] = samples
    training_rate = job["train"]["batch"] / train(job, folder)[0]
    data = folder / "data.h5"
    run("convert", folder / "job.yaml", "--out", data, "--overwrite")
    predict = ["predict", folder / "run/model.h5", "--out", folder / "scores.h5"]
    once, six_times = (min(run(*predict, *[data] * n) for _ in range(2)) for n in (1, 6))
    rate = 5 * samples / (six_times - once)
    print(f"predict: {rate:,.0f} samples/s, {rate / training_rate:.1f} x training")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path, help="a synthetic job")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare_sizes(options.job, Path(folder))
        compare_predict(options.job, Path(folder))


if __name__ == "__main__":
    main()
