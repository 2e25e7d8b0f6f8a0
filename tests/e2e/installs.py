"""The package in new virtual environments, outside the checkout. pip needs its index."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import event_log
import numpy as np
import onnx
import pandas as pd
import pytest
from conftest import ENVIRONMENT, PROGRAM, ROOT, read

CHECK = """
import numpy
numpy.save("found.npy", predictions["prediction"])
best.to_csv("found.csv", index=False)
assert "site-packages" in sparsedist.__file__
"""


def run(*command):
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "PYTHONPATH"}
    environment |= {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}", "SPARSEDIST": ""}
    subprocess.run([*map(str, command)], env=environment, check=True, timeout=500)


def repository():
    """With what is not committed yet, too."""
    clone = Path("clone").absolute()
    for folder in ("apps/python", "apps/report"):
        shutil.copytree(ROOT / folder, clone / folder)
    for name in ("pyproject.toml", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "all"]):
        run("git", "-C", clone, *command)
    return f"git+file://{clone}"


def wheel():
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", ROOT)
    return next(Path().glob("sparsedist-*.whl"))


@pytest.mark.parametrize("source", [wheel, repository])
def test_the_readmes_lines_give_the_command_lines_results(sd, source):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", "--no-compile", source())
    event_log.write_log().rename(columns={"viewer": "user"}).to_csv("events.csv", index=False)
    (lines,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    assert len(lines.strip().splitlines()) <= 10
    run("venv/bin/python", "-c", lines + CHECK)
    run("venv/bin/sparsedist-report", "ranker")

    Path("job.yaml").write_text(sd.run("init", "clicks.csv", "--label=clicked").stdout)
    sd.train(ranks=2)
    sd.run("predict", "run/model.h5", "clicks.csv", "--out=expected.h5")
    sd.run("export", "run/model.h5", "--out=expected.onnx")
    found = np.load("found.npy")
    assert list(found) == list(read("expected.h5")["prediction"])
    weights = [onnx.load(f"{n}.onnx").graph for n in ("ranker", "expected")]
    assert weights[0] == weights[1]

    flags = ["--user=user", "--item=film", "--time=when"]
    Path("job.yaml").write_text(sd.run("init", "events.csv", *flags).stdout)
    sd.train(out="log")
    sd.run("recommend", "log/model.h5", "events.csv", "--out=expected.h5", "--overwrite")
    best, expected = pd.read_csv("found.csv"), read("expected.h5")
    assert [item.encode() for item in best["item"]] == list(expected["item"])
