"""Trains with two builds, and demands the same bits: for a change that must alter no result.

Usage: same_bits.py OLD_PROGRAM NEW_PROGRAM [--ranks 2]

It covers each model, sharding, schedule and precision, and pruning during and after training.
"""

import argparse
import contextlib
import itertools
import os
import re
import sys
import tempfile
from pathlib import Path

import conftest
import numpy as np
import yaml
from conftest import JOB, ROOT, Sparsedist, checkpoint, read, state, write_clicks
from soak import LOCAL

SHARDINGS = ["table_wise", "row_wise", "data_parallel", "column_wise", "table_row_wise"]
SCHEDULES = ["base", "sparse_dist", "fused", "semi_sync"]
COMMON = ["pipeline.stale_after=2", "train.epochs=2", "optimizer.tables.type=adam"]


def models():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.S)
    custom = yaml.safe_load(next(text for text in examples if "type: custom" in text))
    layers = ["model.dropout=0.2", "model.bottom=[8, 4]"]
    return {
        "dlrm": layers,
        "dcnv2": [*layers, "model.type=dcnv2", "model.cross.rank=3"],
        "deepfm": [*layers, "model.type=deepfm"],
        "custom": [
            f"{key}={yaml.dump(value, default_flow_style=True, sort_keys=False, width=1e6).strip()}"
            for key, value in custom.items()
        ],
    }


def cases():
    for (model, keys), sharding, schedule, precision in itertools.product(
        models().items(), SHARDINGS, SCHEDULES, ["fp32", "bf16"]
    ):
        settings = [f"pipeline.schedule={schedule}", f"train.precision={precision}"]
        settings.append(f"embedding.sharding={sharding}")
        yield f"{model} {sharding} {schedule} {precision}", [*COMMON, *keys, *settings]
    for sharding, schedule in itertools.product(SHARDINGS, ["sparse_dist", "semi_sync"]):
        settings = [f"pipeline.schedule={schedule}", f"embedding.sharding={sharding}"]
        if sharding != "data_parallel":
            settings.append("tables.user.prune={keep_rows: 8, every: 3}")
        yield f"pruning {sharding} {schedule}", [*COMMON, *settings]
    for optimizer in ["sgd", "adagrad", "rowwise_adagrad"]:
        yield f"tables under {optimizer}", [f"optimizer.tables.type={optimizer}"]


def outcome(program, name, settings, ranks):
    conftest.PROGRAM = program
    sd, options = Sparsedist(), {"ranks": ranks, **LOCAL}
    sd.train(*settings, flags=["--overwrite"], **options)
    results = read("run/results.h5")
    arrays = state(checkpoint()) | {path: results[path] for path in ("steps/loss", "eval/logloss")}
    if name.startswith("pruning"):
        for how in ("--keep=0.5", "--keep=0.5 --quantize=int4"):
            flags = [*how.split(), "--out=small.h5", "--overwrite"]
            sd.run("prune", "run/model.h5", *flags, **options)
            sd.run("predict", "small.h5", "clicks.csv", "--out=p.h5", "--overwrite", **options)
            arrays[f"predictions after {how}"] = read("p.h5")["prediction"]
    return {path: np.asarray(values).tobytes() for path, values in arrays.items()}


def compare(programs, ranks):
    Path("job.yaml").write_text(JOB)
    write_clicks("clicks.csv")
    every, different = list(cases()), 0
    for name, settings in every:
        old, new = (outcome(program, name, settings, ranks) for program in programs)
        if paths := sorted(path for path in old | new if old.get(path) != new.get(path)):
            different += 1
            print(f"{name}: {', '.join(paths)} differ", flush=True)
    print(f"{len(every) - different} of {len(every)} cases have the same bits on {ranks} rank(s)")
    return different == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs=2, type=os.path.abspath)
    parser.add_argument("--ranks", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(not compare(arguments.programs, arguments.ranks))
