#!/usr/bin/env python3
"""Scores the jobs that `init` prints for logs of events, and DIN beside a mean.

usage: recommendation.py sasrec|hstu|din LOG.csv    with the columns user, movie and position
       recommendation.py two_tower TRAIN.csv TEST.csv

The test events choose nothing. Unless they are given, they are those at each user's last position.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from quality import run

COLUMNS = ["--user", "user", "--item", "movie"]
DIN = """
data: {train: train.csv, eval: test.csv, label: {column: next}}
tables: {movie: {columns: [movie, earlier], split: "|", rows: 4096, dim: 16, ids: modulo}}
model: {type: din}
optimizer: {dense: {type: adam, lr: 0.003}, tables: {type: adam, lr: 0.01}, decay: {share: 0.5}}
train: {batch: 256, epochs: 3, eval_every: 1000000}
"""


def split_off_last(log, folder):
    events = pd.read_csv(log).sort_values(["user", "position"])
    is_last = events["position"] == events.groupby("user")["position"].transform("max")
    events[~is_last].to_csv(folder / "past.csv", index=False)
    events[is_last].to_csv(folder / "last.csv", index=False)
    return folder / "past.csv", folder / "last.csv"


def write_pairs(log, folder):
    """As DIN's authors do: a user's next film and one that they never had, after those before."""
    events = pd.read_csv(log).sort_values(["user", "position"])
    films, random = events["movie"].unique(), np.random.default_rng(0)
    train, test = [], []
    for had in events.groupby("user")["movie"].agg(list):
        others = np.setdiff1d(films, had)
        for place in range(max(1, len(had) - 41), len(had)):
            earlier = "|".join(map(str, had[max(0, place - 30) : place]))
            pair = [(1, had[place], earlier), (0, random.choice(others), earlier)]
            (test if place == len(had) - 1 else train).extend(pair)
    for name, rows in (("train", train), ("test", test)):
        frame = pd.DataFrame(rows, columns=["next", "movie", "earlier"])
        frame.to_csv(folder / f"{name}.csv", index=False)


def compare_poolings(folder, log):
    write_pairs(log, folder)
    (folder / "job.yaml").write_text(DIN)
    for name, settings in (("attention", []), ("mean", ["--set", "model.attention=[]"])):
        printed = run("train", folder / "job.yaml", "--out", folder / name, *settings)
        print(name, *(line for line in printed.splitlines() if "AUC" in line), flush=True)


def train_and_test(folder, train, test, flags, settings):
    overrides = [word for setting in settings for word in ("--set", setting)]
    (folder / "job.yaml").write_text(run("init", train, *COLUMNS, *flags, *overrides))
    print(run("train", folder / "job.yaml", "--out", folder / "run", "--overwrite"), flush=True)
    for keep_seen in ("false", "true"):
        figures = run("eval", folder / "run/model.h5", test, f"--set=metrics.keep_seen={keep_seen}")
        print(f"test, keep_seen {keep_seen}:", figures, flush=True)


def retrieve(folder, model, files):
    train, test = files if model == "two_tower" else split_off_last(files[0], folder)
    k = 20 if model == "two_tower" else 10
    flags = [] if model == "two_tower" else ["--time", "position"]
    train_and_test(folder, train, test, flags, [f"model.type={model}", f"metrics.k={k}"])
    run("recommend", folder / "run/model.h5", train, "--k", k, "--out", folder / "best.csv")
    script = Path(__file__).with_name("score_recommendations.py")
    command = [sys.executable, script, folder / "best.csv", test, "user", "movie", str(k)]
    subprocess.run(command, check=True)


def main(model, *files):
    with tempfile.TemporaryDirectory() as scratch:
        if model == "din":
            compare_poolings(Path(scratch), files[0])
        else:
            retrieve(Path(scratch), model, files)


if __name__ == "__main__":
    main(*sys.argv[1:])
