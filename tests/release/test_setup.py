"""The set-up's cache, whatever an earlier run left in it."""

import subprocess
from pathlib import Path

SETUP = Path(__file__).parents[2] / "cmake/setup.sh"
SCRIPT = """
set -euo pipefail
. "$1"
fill() { mkdir -p "$1" && echo "$2" >>"$1/contents" && [[ $2 != broken ]]; }
make_once "$2" fill "$2" "$3"
"""


def make_once(folder, contents):
    command = ["bash", "-c", SCRIPT, "setup", SETUP, folder, contents]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_finished_folder_is_kept_until_its_command_changes(tmp_path):
    folder = tmp_path / "a tool"
    assert "setting up" in make_once(folder, "old").stdout
    assert make_once(folder, "old").stdout == ""
    assert (folder / "contents").read_text() == "old\n"
    assert make_once(folder, "new").returncode == 0
    assert (folder / "contents").read_text() == "new\n"


def test_nothing_is_built_on_an_unfinished_folder(tmp_path):
    folder = tmp_path / "tool"
    for _ in range(2):
        failed = make_once(folder, "broken")
        assert failed.returncode == 1 and f"could not set up {folder}" in failed.stderr
    assert make_once(folder, "whole").returncode == 0
    assert (folder / "contents").read_text() == "whole\n"


def test_a_finished_folder_outlives_a_replacement_that_fails(tmp_path):
    folder = tmp_path / "tool"
    make_once(folder, "old")
    assert make_once(folder, "broken").returncode == 1
    assert (folder / "contents").read_text() == "old\n"
    assert make_once(folder, "new").returncode == 0
    assert list(tmp_path.iterdir()) == [folder]
