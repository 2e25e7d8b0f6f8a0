"""Runs the same jobs in sparsedist and TorchRec on the same cores: agreement, then speed."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PROGRAM = os.environ.get("SPARSEDIST", ROOT / "build/bin/sparsedist")
WARM_UP_STEPS = 3
PRECISIONS = ["fp32", "bf16"]

# Reusing freed memory, on huge pages, speeds TorchRec up.
PEER_ENVIRONMENT = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "THP_MEM_ALLOC_ENABLE": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "PYTHONDONTWRITEBYTECODE": "1",
}

SMALL_JOB = """\
data: {format: synthetic, synthetic: {samples: 1280, dense: 5}}
embedding: {dim: 8}
tables: {a: {rows: 1000}, b: {rows: 50, ids_per_sample: 3}, c: {rows: 7}}
optimizer: {dense: {type: adagrad, lr: 0.01}, tables: {type: rowwise_adagrad, lr: 0.01}}
train: {batch: 64}
"""


@dataclass
class Run:
    losses: np.ndarray
    seconds: np.ndarray  # of each step but the first
    until_first_step: float
    peak_bytes: float


def launch(command, ranks=1, threads=1, environment=None):
    mpirun = ["mpirun", "--allow-run-as-root", "-n", ranks, "--map-by", f"slot:PE={threads}"]
    done = subprocess.run(
        [*map(str, mpirun + command)],
        env=os.environ | {"OMP_NUM_THREADS": str(threads)} | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


class Contest:
    """One synthetic job, with its samples converted once for both sides."""

    def __init__(self, job, folder):
        self.job, self.folder = job, Path(tempfile.mkdtemp(dir=folder))
        self.path, self.data = self.folder / "job.yaml", self.folder / "data.h5"
        job["data"] |= {"shuffle": False, "cache": "cache"}
        job["train"]["epochs"] = 1000
        self.path.write_text(yaml.safe_dump(job, sort_keys=False))
        launch([PROGRAM, "convert", self.path])
        launch([PROGRAM, "convert", self.path, "--out", self.data])

    def train(self, steps, precision, *layout):
        settings = ["--set", f"train.steps={steps}", "--set", f"train.precision={precision}"]
        launch(
            [PROGRAM, "train", self.path, "--out", self.folder / "run", "--overwrite", *settings],
            *layout,
        )

    def ours(self, steps, precision, *layout):
        start = time.time()
        self.train(steps, precision, *layout)
        elapsed = time.time() - start
        with h5py.File(self.folder / "run/results.h5") as file:
            seconds = file["steps/seconds"][1:]
            peak = file["ranks/peak_memory_bytes"][()].sum()
            # This counts our shutting down as starting up, which errs against us.
            return Run(file["steps/loss"][()], seconds, elapsed - seconds.sum(), peak)

    def theirs(self, steps, precision, *layout, initial_model=()):
        out = Path(tempfile.mkdtemp(dir=self.folder)) / "peer.json"
        arguments = [self.path, self.data, steps, precision, out, *initial_model]
        start = time.time()
        launch([sys.executable, HERE / "peer.py", *arguments], *layout, PEER_ENVIRONMENT)
        result = json.loads(out.read_text())
        arrays = (np.array(result[name]) for name in ("losses", "seconds"))
        return Run(*arrays, result["first_step_end"] - start, result["peak_bytes"])


def check_agreement(folder):
    for model in ({"type": "dlrm"}, {"type": "dcnv2", "cross": {"layers": 2, "rank": 4}}):
        job = yaml.safe_load(SMALL_JOB) | {"model": model | {"bottom": [16, 8], "top": [16, 8, 1]}}
        contest = Contest(job, folder)
        contest.train(0, "fp32")
        theirs = contest.theirs(20, "fp32", 2, 1, initial_model=[contest.folder / "run/model.h5"])
        gap = np.abs(contest.ours(20, "fp32", 2, 1).losses - theirs.losses).max()
        print(f"{model['type']}: losses differ by at most {gap:.1e} over 20 steps", flush=True)
        if not gap < 1e-4:
            sys.exit("that is more than 1e-4")


def race(path, folder, options):
    job = yaml.safe_load(path.read_text())
    batch = job["train"]["batch"]
    synthetic = job["data"]["synthetic"]
    synthetic["samples"] = min(synthetic["samples"], 32 * batch)  # TorchRec holds them all
    contest = Contest(job, folder)
    steps = WARM_UP_STEPS + (options.steps or (8 if job["model"]["type"] == "dcnv2" else 60))

    def rate(run):
        return batch / np.median(run.seconds[WARM_UP_STEPS - 1 :])

    sides = {"sparsedist": contest.ours, "TorchRec": contest.theirs}
    runs = defaultdict(list)
    layouts = sorted({(options.cores, 1), (1, options.cores)})
    for _, precision, layout, side in itertools.product(
        range(options.rounds), options.precision, layouts, sides
    ):
        runs[side, precision, layout].append(sides[side](steps, precision, *layout))

    def best(side, precisions):
        """The median round of that side's fastest setting."""
        medians = {
            key: sorted(rounds, key=rate)[len(rounds) // 2]
            for key, rounds in runs.items()
            if key[0] == side and key[1] in precisions
        }
        (_, precision, (ranks, threads)), run = max(medians.items(), key=lambda one: rate(one[1]))
        print(
            f"{path.name:20} {side:10} {precision} {rate(run):9,.0f} samples/s on {ranks} x "
            f"{threads}, {run.peak_bytes / 1e9:.2f} GB, first step after "
            f"{run.until_first_step:.1f} s"
        )
        return rate(run)

    for precision in options.precision:
        # Against bf16, TorchRec may use whichever is faster.
        rivals = options.precision if precision == "bf16" else [precision]
        ratio = best("sparsedist", [precision]) / best("TorchRec", rivals)
        print(f"{path.name:20} {'ratio':10} {precision} {ratio:9.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", type=Path, help="synthetic jobs (jobs/bench-*.yaml)")
    parser.add_argument("--only", choices=["agreement", "speed"])
    parser.add_argument("--precision", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="timed steps (60, or 8 for dcnv2)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "speed":
            check_agreement(folder)
        if options.only != "agreement":
            for path in options.jobs or sorted(ROOT.glob("jobs/bench-*.yaml")):
                race(path, folder, options)


if __name__ == "__main__":
    main()
