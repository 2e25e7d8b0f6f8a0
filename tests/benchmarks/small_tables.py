#!/usr/bin/env python3
"""What tables of a sixteenth of the bytes keep of a model's AUC.

usage: small_tables.py RATINGS.csv USER ITEM [--seeds N]    the column `rating` gives the label
       small_tables.py --drift [--seeds N]                  on a made-up stream of changing ids

Every fifth rating is tested. Ids are numbered from 0, so the full tables waste no row.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

PROGRAM = os.environ.get("SPARSEDIST", str(Path(__file__).parents[2] / "build/bin/sparsedist"))
DIM = 32
ROW_BYTES, KEY_BYTES = 4 * DIM + 4, 28


def train(folder, tables, seed=0, **sections):
    """The last AUC, the tables' bytes in the model's file, and the peak memory."""
    job = {
        "data": {"train": "train.csv", "eval": "test.csv", "label": {"column": "label"}},
        "embedding": {"dim": DIM, "scale": 0.02, "ids": "modulo"},
        "tables": tables,
        "model": {"type": "pnn", "top": [64, 1]},
        "optimizer": {"dense": {"lr": 0.02}, "tables": {"lr": 0.05}},
        "train": {"batch": 512, "epochs": 2, "seed": seed, "eval_every": 10**9},
    }
    for name, keys in sections.items():
        job[name] |= keys
    (folder / "job.yaml").write_text(json.dumps(job))
    command = [PROGRAM, "train", "job.yaml", "--out", "run", "--overwrite"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with h5py.File(folder / "run/model.h5") as model, h5py.File(folder / "run/results.h5") as run:
        arrays = [array for table in model["tables"].values() for array in table.values()]
        size = sum(array.id.get_storage_size() for array in arrays)
        return run["eval/auc"][-1], size, run["ranks/peak_memory_bytes"][0]


def kinds(ids):
    budget = ids * ROW_BYTES // 16
    heads = 24  # of one partition
    tail = {"rows": ids, "dim": 1}
    pruned = {"rows": ids, "prune": {"keep_rows": ids // 16, "every": 50}}
    return {
        "a row for each id": {"rows": ids},
        "hashed": {"rows": budget // ROW_BYTES},
        "collision-free": {
            "rows": (budget - heads) // (ROW_BYTES + KEY_BYTES),
            "collision_free": True,
        },
        "collision-free, with a tail": {
            "rows": max(1, (budget - 8 * ids - heads) // (ROW_BYTES + KEY_BYTES)),
            "collision_free": True,
            "tail": tail,
        },
        "pruned": pruned,
        "pruned, with a tail": pruned | {"tail": tail},
        "a row for each id, in bf16": {"rows": ids, "precision": "bf16"},
        "random 64-bit ids, with room": {"rows": 2 * ids, "collision_free": True, "ids": "hash"},
    }


def compare_ratings(folder, options):
    ratings = pd.read_csv(options.ratings).dropna(subset="rating")
    rows = pd.DataFrame({name: pd.factorize(ratings[name])[0] for name in options.columns})
    rows["label"] = (ratings["rating"].to_numpy() >= 4).astype(int)
    rows[rows.index % 5 != 4].to_csv(folder / "train.csv", index=False)
    rows[rows.index % 5 == 4].to_csv(folder / "test.csv", index=False)
    tables = {name: kinds(int(rows[name].max()) + 1) for name in options.columns}
    found = {}
    for kind in kinds(16):
        chosen = {name: tables[name][kind] for name in tables}
        runs = [train(folder, chosen, seed)[:2] for seed in range(options.seeds)]
        found[kind] = np.mean(runs, axis=0)
    (full, all_bytes), (hashed, _) = found["a row for each id"], found["hashed"]
    for kind, (auc, size) in found.items():
        won = (auc - hashed) / (full - hashed)
        print(f"{kind:<30} AUC {auc:.5f}  bytes 1/{all_bytes / size:<5.1f} wins back {won:.0%}")


def write_stream(folder, rows):
    """2,000 ids are alive at a time, some much commoner than others; one is new every 20 rows."""
    random = np.random.default_rng(0)
    born = np.arange(rows) // 20 + random.integers(2000, size=(4, rows))
    appeal = random.gumbel(size=born.shape) + 1.5 * random.normal(size=born.max() + 1)[born]
    ids = born[appeal.argmax(axis=0), np.arange(rows)]
    logits = 1.5 * random.normal(size=ids.max() + 1)[ids]
    keys = random.integers(2**63, size=ids.max() + 1)
    stream = pd.DataFrame({"id": keys[ids], "label": random.logistic(size=rows) < logits})
    stream[:-4000].to_csv(folder / "train.csv", index=False)
    stream[-4000:].to_csv(folder / "test.csv", index=False)


def compare_stream(folder, seeds):
    capacity = 2048
    tables = {
        "hashed": {"rows": capacity * (ROW_BYTES + KEY_BYTES) // ROW_BYTES + 1},
        "lfu": {"rows": capacity, "collision_free": True},
        "lru": {"rows": capacity, "collision_free": {"evict": "lru"}},
    }
    for rows in (400_000, 4_000_000):
        write_stream(folder, rows)
        for kind, table in tables.items():
            keys = {"data": {"shuffle": False}, "train": {"epochs": 1}}
            train(folder, {"id": table}, train={"steps": 0})  # converting takes memory too
            runs = [train(folder, {"id": table}, seed, **keys) for seed in range(seeds)]
            auc, size, memory = np.mean(runs, axis=0)
            print(f"{rows} rows, {kind:<7} AUC {auc:.4f}  {size:.0f} bytes  peak {memory:.3g}")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("ratings", nargs="?")
    parser.add_argument("columns", nargs="*")
    parser.add_argument("--drift", action="store_true")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.drift:
            compare_stream(Path(scratch), options.seeds)
        else:
            compare_ratings(Path(scratch), options)


if __name__ == "__main__":
    main()
