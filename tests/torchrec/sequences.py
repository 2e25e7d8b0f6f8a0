"""Times an epoch of SASRec and HSTU in sparsedist and PyTorch, on the same events and cores."""

import argparse
import csv
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import yaml
from compare import HERE, PEER_ENVIRONMENT, PRECISIONS, PROGRAM, launch

JOB = """\
data:
  train: events.csv
  events: {user: user, item: item, time: time}
  history: {earlier: {of: item, length: 200}}
  holdout_by: last
  cache: cache
tables: {item: {ids: index, dim: 64, scale: 0.035}}
model: {blocks: 2, heads: 1, dropout: 0.2}
tasks: {next: {type: retrieval, negatives: 512, temperature: 0.05}}
optimizer: {dense: {type: adam, lr: 0.001}, tables: {type: adam, lr: 0.001}}
train: {batch: 128}
"""


def generated_events(users, items=3706):
    """As in MovieLens 1M, a user has at least 20 events, 96 at the median and 165 on average."""
    random = np.random.default_rng(1)
    lengths = np.minimum(20 + random.lognormal(np.log(76), 1.15, users).astype(int), 2314)
    count = lengths.sum()
    popularity = 1 / (np.arange(items) + 100)
    drawn = random.choice(items, count, p=popularity / popularity.sum())
    follows = random.random(count) < 0.5  # so that a history has something to tell
    chosen = np.where(follows, (np.roll(drawn, 1) + 1) % items, drawn)
    times = np.cumsum(1 << random.integers(12, size=count))
    return np.repeat(np.arange(users), lengths), chosen, times


def read_events(path, columns):
    with path.open(newline="") as file:
        users, items, times = zip(*([row[c] for c in columns] for row in csv.DictReader(file)))
    return users, items, np.array(times, dtype=float).astype(np.int64)


def numbered(names):
    """From 0 and without gaps, so that both sides draw negatives from the same items."""
    return np.unique(names, return_inverse=True)[1]


@dataclass
class Epoch:
    seconds: float
    samples: int
    loss: float
    peak_bytes: float

    @classmethod
    def last_of(cls, epochs, seconds, samples, losses, peak_bytes):
        last = slice(-(len(seconds) // epochs), None)
        return cls(sum(seconds[last]), sum(samples[last]), np.mean(losses[last]), peak_bytes)


def ours(path, epochs, *layout):
    launch([PROGRAM, "train", path, "--out", path.parent / "run", "--overwrite"], *layout)
    with h5py.File(path.parent / "run/results.h5") as file:
        steps = (file["steps"][name][()] for name in ("seconds", "samples", "loss"))
        return Epoch.last_of(epochs, *steps, file["ranks/peak_memory_bytes"][()].sum())


def theirs(path, epochs, *layout):
    out = Path(tempfile.mkdtemp(dir=path.parent)) / "peer.json"
    launch([sys.executable, HERE / "sequence_peer.py", path, out], *layout, PEER_ENVIRONMENT)
    return Epoch.last_of(epochs, **json.loads(out.read_text()))


def race(model, items, folder, options):
    job = yaml.safe_load(JOB)
    job["model"] |= {"type": model, "heads": options.heads}
    job["tables"]["item"]["rows"] = items
    job["train"] |= {"epochs": options.epochs, "precision": options.precision}
    path = folder / "job.yaml"
    path.write_text(yaml.safe_dump(job, sort_keys=False))

    sides = {"sparsedist": ours, "PyTorch": theirs}
    runs = {side: [] for side in sides}
    for _ in range(options.rounds):
        for layout in sorted({(options.cores, 1), (1, options.cores)}):
            for side, train in sides.items():
                runs[side].append((train(path, options.epochs, *layout), layout))

    best = {side: min(runs[side], key=lambda entry: entry[0].seconds) for side in sides}
    for side, (epoch, (ranks, threads)) in best.items():
        print(
            f"{model:6} {side:10} {epoch.seconds:6.2f} s for {epoch.samples:,} sequences on "
            f"{ranks} x {threads}, {epoch.peak_bytes / 1e9:.2f} GB, loss {epoch.loss:.3f}"
        )
    (own, _), (other, _) = best.values()
    if own.samples != other.samples:
        sys.exit("the two sides cut the log into different sequences")
    print(f"{model:6} {'ratio':10} {other.seconds / own.seconds:6.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="a CSV file of events (generated)")
    parser.add_argument(
        "--columns", nargs=3, default=["user", "item", "time"], metavar=("USER", "ITEM", "TIME")
    )
    parser.add_argument("--users", type=int, default=6040, help="of the generated log")
    parser.add_argument("--only", choices=["sasrec", "hstu"])
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    parser.add_argument("--heads", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=2, help="of which the last is timed")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    if options.log:
        users, items, times = read_events(options.log, options.columns)
    else:
        users, items, times = generated_events(options.users)
    events = np.column_stack([numbered(users), numbered(items), times])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "events.csv", events, "%d", ",", header="user,item,time", comments="")
        for model in [options.only] if options.only else ["sasrec", "hstu"]:
            race(model, int(events[:, 1].max()) + 1, folder, options)


if __name__ == "__main__":
    main()
