#!/usr/bin/env python3
"""Scores the jobs that `init` prints for logs of events.

usage: recommendation.py sasrec|hstu LOG.csv       with the columns user, movie and position
       recommendation.py din LOG.csv               and rating
       recommendation.py two_tower TRAIN.csv TEST.csv

Only `eval` sees the test events, which are each user's last unless they are given.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from quality import run

COLUMNS = ["--user", "user", "--item", "movie"]


def split_off_last(log, folder, count=1):
    events = pd.read_csv(log).sort_values(["user", "position"])
    if count > 1:
        events = events.dropna().assign(liked=lambda rows: (rows.pop("rating") >= 4).astype(int))
    is_last = events.groupby("user").cumcount(ascending=False) < count
    events[~is_last].to_csv(folder / "past.csv", index=False)
    events[is_last].to_csv(folder / "last.csv", index=False)
    return folder / "past.csv", folder / "last.csv"


def train_and_test(folder, train, test, flags, settings):
    overrides = [word for setting in settings for word in ("--set", setting)]
    (folder / "job.yaml").write_text(run("init", train, *COLUMNS, *flags, *overrides))
    print(run("train", folder / "job.yaml", "--out", folder / "run", "--overwrite"), flush=True)
    print("test:", run("eval", folder / "run/model.h5", test), flush=True)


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
        folder = Path(scratch)
        if model != "din":
            return retrieve(folder, model, files)
        train, test = split_off_last(files[0], folder, 5)
        flags = ["--time", "position", "--label", "liked"]
        shorter = ["train.epochs=2", "data.history.movie_history.length=20"]
        for pooling in ([], ["model.attention=[]"]):
            train_and_test(folder, train, test, flags, [*shorter, *pooling])


if __name__ == "__main__":
    main(*sys.argv[1:])
