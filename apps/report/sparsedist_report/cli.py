"""The command sparsedist-report."""

import argparse
import os
from pathlib import Path

import h5py

from .page import render
from .results import ResultsError, load


def is_replaceable(path: Path) -> bool:
    """Whether there is nothing there, or only an earlier report."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        start = file.read(2048)
    return not start or b"<title>sparsedist report</title>" in start


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="sparsedist-report", description="Writes one self-contained page about some runs."
    )
    parser.add_argument("results", nargs="+", type=Path, help="results files, or runs' folders")
    parser.add_argument("--out", type=Path, default=Path("report.html"), help="(report.html)")
    parser.add_argument("--overwrite", action="store_true", help="replace a file that is no report")
    arguments = parser.parse_args()
    out = arguments.out

    if out.is_dir() or h5py.is_hdf5(out):
        parser.exit(2, f"{parser.prog}: {out}: --out would replace a folder or an HDF5 file\n")
    if not arguments.overwrite and not is_replaceable(out):
        advice = "choose another, or add --overwrite"
        parser.exit(2, f"{parser.prog}: {out}: --out would replace what is no report; {advice}\n")
    try:
        page = render([load(path) for path in arguments.results])
    except ResultsError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")

    draft = out.with_name(f"{out.name}.{os.getpid()}.draft")
    try:
        draft.write_text(page, encoding="utf-8", errors="replace")
        draft.replace(out)
    except OSError as error:
        draft.unlink(missing_ok=True)
        parser.exit(1, f"{parser.prog}: cannot write {out}: {error.strerror}\n")
    print(f"report: {out}")
