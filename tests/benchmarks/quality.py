#!/usr/bin/env python3
"""Scores the jobs that `init` prints: quality.py [--seeds N] [--set KEY=VALUE]... FOLDER...

A folder holds train.csv, test.csv, and flags.txt with init's flags, such as `--label clicked`.
Only init, train and eval run, and only eval sees test.csv. Prints each task's means over the seeds.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np

PROGRAM = os.environ.get("SPARSEDIST", str(Path(__file__).parents[2] / "build/bin/sparsedist"))
METRICS = ("auc", "logloss", "accuracy", "rmse", "mae")


def run(*arguments):
    command = [PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def score(folder, seeds, settings, scratch):
    flags = shlex.split((folder / "flags.txt").read_text())
    job = scratch / "job.yaml"
    job.write_text(run("init", folder / "train.csv", *flags))
    found, began = defaultdict(list), time.monotonic()
    for seed in range(seeds):
        out = scratch / str(seed)
        overrides = [word for one in [*settings, f"train.seed={seed}"] for word in ("--set", one)]
        run("train", job, "--out", out, *overrides)
        run("eval", out / "model.h5", folder / "test.csv")
        with h5py.File(out / "eval/results.h5") as results:
            for task, metrics in results["tasks"].items():
                for name in METRICS:
                    if name in metrics:
                        found[task, name].append(metrics[name][-1])
    figures = "  ".join(f"{task}.{name} {np.mean(all):.4f}" for (task, name), all in found.items())
    print(f"{folder.name:<16} {figures}  {(time.monotonic() - began) / seeds:.0f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as scratch:
            score(folder, options.seeds, options.set, Path(scratch))


if __name__ == "__main__":
    main()
