"""Kills training, saving, converting and pruning at random moments, on 1 to 3 ranks.

Usage: soak.py [--kills 1000] [--seed 0] [--folder DIR]

Each piece of work is started again until it ends. It must never hang, must leave nothing behind,
and must give the bits of an unbroken run. SPARSEDIST names the program.
"""

import argparse
import collections
import contextlib
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from conftest import (
    ENVIRONMENT,
    JOB,
    Sparsedist,
    as_flags,
    assert_same_model,
    checkpoint,
    children,
    read,
    write_clicks,
)

LOCAL = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
}
TRAIN = ["train", "job.yaml", "--resume", "--out", "out"]
SETTINGS = ["optimizer.tables.type=adam", "train.eval_every=50", "train.eval_samples=500"]
# Each kind of work: its arguments, and the file whose appearance shows that it has begun.
WORK = {
    "training": ([*TRAIN, *as_flags([*SETTINGS, "train.steps=3000", "checkpoint.every=400",
                                     "train.eval_every=1000"])], "out/.lock"),
    "saving": ([*TRAIN, *as_flags([*SETTINGS, "train.steps=100", "checkpoint.every=2",
                                   "embedding.sharding=column_wise"])], "out/.lock"),
    "converting": (["convert", "job.yaml", "--out", "out/data.h5"], "out/*draft*"),
    "pruning": (["prune", "large/model.h5", "--keep=0.5", "--out", "out/small.h5"], "out/*draft*"),
}  # fmt: skip
KEPT = {".lock", "cache", "model.h5", "last.h5", "results.h5", "data.h5", "small.h5"}


def stamps(pattern):
    """Opening the lock changes nothing, so a run is known by the process that holds it."""
    if pattern.endswith(".lock"):
        inode = Path(pattern).exists() and f":{Path(pattern).stat().st_ino} "
        return {
            line for line in Path("/proc/locks").read_text().splitlines() if inode and inode in line
        }
    return set(Path().glob(pattern))


def attempt(kind, ranks, delay, chance):
    """Kills one rank `delay` seconds into the work. Returns its seconds, if it ended first."""
    arguments, sign = WORK[kind]
    before = stamps(sign)
    with open("log.txt", "w") as log:
        job = subprocess.Popen(
            Sparsedist.command(arguments, ranks),
            env=ENVIRONMENT | LOCAL,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    deadline = time.monotonic() + 120
    while job.poll() is None and not stamps(sign) - before:
        assert time.monotonic() < deadline, "it hangs at the start"
        time.sleep(0.002)
    began, was_killed = time.monotonic(), False
    try:
        job.wait(delay)
    except subprocess.TimeoutExpired:
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(chance.choice(children(job)) if ranks > 1 else job.pid, signal.SIGKILL)
            was_killed = True
    status = job.wait(120)
    assert was_killed or status == 0, Path("log.txt").read_text()
    return time.monotonic() - began if status == 0 else None


def assert_as_unbroken(unbroken):
    left = [*(set(os.listdir("out")) - KEPT), *Path("out").glob("cache/*draft*")]
    assert not left, f"left behind: {left}"
    if Path("out/model.h5").exists():
        assert_same_model(checkpoint("out"), checkpoint(unbroken))
        assert_same_model("out/model.h5", f"{unbroken}/model.h5")
        now, then = read("out/results.h5"), read(f"{unbroken}/results.h5")
        assert now["@status"] == "done"
        np.testing.assert_array_equal(now["steps/loss"], then["steps/loss"])
        return
    (name,) = os.listdir("out")
    now, then = read(f"out/{name}"), read(f"{unbroken}/{name}")
    for path in then:
        if not path.startswith("events/"):
            np.testing.assert_array_equal(now[path], then[path], path)


def soak(most_kills, chance):
    Path("job.yaml").write_text(JOB)
    write_clicks("clicks.csv", 2000)
    header, rows = Path("clicks.csv").read_text().split("\n", 1)
    Path("clicks.csv").write_text(header + "\n" + rows * 200)
    Sparsedist().train("tables.tags.rows=1e6", "train.steps=20", out="large")

    kills, seconds = collections.Counter(), {}
    cases = [(kind, ranks) for ranks in (2, 3, 1) for kind in WORK]
    while kills.total() < most_kills:
        kind, ranks = case = min(cases, key=kills.__getitem__)
        if case not in seconds:
            seconds[case] = attempt(kind, ranks, 120, chance)
            shutil.move("out", f"{kind}.{ranks}")
        quota = kills[case] + min(chance.randint(1, 12), -(-most_kills // len(cases)))
        while not attempt(
            kind,
            ranks,
            chance.uniform(0, seconds[case] / 2) if kills[case] < quota else 120,
            chance,
        ):
            kills[case] += 1
        assert_as_unbroken(f"{kind}.{ranks}")
        shutil.rmtree("out")
    for kind in WORK:
        print(f"{kind}: {[kills[kind, ranks] for ranks in (1, 2, 3)]} kills on 1, 2 and 3 ranks")
    print(f"{kills.total()} kills: no hang, nothing left behind, and the bits of unbroken runs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, contextlib.chdir(folder):
        soak(options.kills, random.Random(options.seed))
