#!/usr/bin/env python3
"""Measures `data.join` at two sizes, one a tenth of the other. Run it on an idle machine.

It converts a log whose users come in random order, with and without a side table of those users,
and prints the times and the largest peak memory of any rank. The larger join should take ten times
as long as the smaller, in the same memory.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
JOB = """\
data:
  train: log.csv
  label: {column: clicked}
  dense: {price: none, age: none, income: none}
  join: [{path: users.csv, "on": user}]
embedding: {rows: 1000, dim: 4}
tables: {user: , item: , city: , tags: {split: "|"}}
model: {type: dlrm, bottom: [4], top: [1]}
train: {batch: 1024}
"""
WITHOUT_JOIN = ["data.join=null", "data.dense=[price]", "tables=[user, item]"]


def write_inputs(folder: Path, rows: int) -> None:
    draw = random.Random(0).randrange
    users = rows // 10
    (folder / "job.yaml").write_text(JOB)
    with open(folder / "users.csv", "w") as file:
        file.write("user,age,income,city,tags\n")
        for user in range(users):
            file.write(f"{user},{draw(90)},{draw(10**5)},c{draw(999)},t{draw(50)}|t{draw(50)}\n")
    with open(folder / "log.csv", "w") as file:
        file.write("clicked,user,item,price\n")
        for _ in range(rows):
            file.write(f"{draw(2)},{draw(users)},{draw(10**5)},{draw(10**4) / 100}\n")


def convert(command: list[str], folder: Path, settings: list[str]) -> tuple[float, float]:
    """Returns the seconds and the peak MiB."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    flags = [word for setting in ["data.cache=cache", *settings] for word in ("--set", setting)]
    start = time.perf_counter()
    with subprocess.Popen(
        [*command, "convert", "job.yaml", *flags], cwd=folder, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("the conversion failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/sparsedist")
    parser.add_argument("--rows", type=int, default=10**7, help="of the larger log")
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    launcher = ["mpirun", "-n", str(options.ranks)] if options.ranks > 1 else []
    command = [*launcher, str(options.program.resolve())]

    def measure(folder: Path, settings: list[str]) -> tuple[float, float]:
        runs = [convert(command, folder, settings) for _ in range(options.repeats)]
        return statistics.median(run[0] for run in runs), max(run[1] for run in runs)

    print(f"{'rows':>10} {'side rows':>10} {'seconds':>8} {'MiB':>6}   without the join")
    times = []
    for rows in (100, options.rows // 10, options.rows):
        with tempfile.TemporaryDirectory() as name:
            write_inputs(Path(name), rows)
            seconds, memory = measure(Path(name), [])
            plain_seconds, plain_memory = measure(Path(name), WITHOUT_JOIN)
        times.append(seconds)
        print(
            f"{rows:10} {rows // 10:10} {seconds:8.2f} {memory:6.0f}"
            f" {plain_seconds:8.2f} {plain_memory:6.0f}"
        )
    start_up, small, large = times
    net_ratio = (large - start_up) / (small - start_up)
    print(f"ratio of times: {large / small:.1f}; less the start-up: {net_ratio:.1f} (goal: 10)")


if __name__ == "__main__":
    main()
