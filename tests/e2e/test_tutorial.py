"""The tutorial's commands, run from its own text."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

from conftest import ENVIRONMENT, PROGRAM, ROOT, read


def test_every_command_works_and_the_model_learns_what_the_page_says(tmp_path):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    installed = f"""
        python3() {{ '{sys.executable}' "$@"; }}
        sparsedist-report() {{ python3 -c 'from sparsedist_report.cli import main; main()' "$@"; }}
    """
    subprocess.run(
        ["bash", "-ec", installed + "".join(commands)],
        cwd=tmp_path,
        env=ENVIRONMENT
        | {
            "PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "apps/report"),
        },
        stdin=subprocess.DEVNULL,
        check=True,
    )
    assert 0.77 < read(tmp_path / "run/results.h5")["eval/auc"].max() < 0.85
    assert "deepfm" in (tmp_path / "report.html").read_text()
    with open(tmp_path / "predictions.csv") as file:
        assert len([float(row["prediction"]) for row in csv.DictReader(file)]) == 5
