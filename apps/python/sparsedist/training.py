"""Making a job, and running it."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

import sparsedist_report

from . import jobs, ops, program
from .errors import InputError
from .frames import Data, Files, PathLike, as_files, as_flags
from .jobs import Job
from .model import Model
from .progress import Display

Columns = str | Sequence[str]


@dataclass(frozen=True, repr=False)
class Run(sparsedist_report.Results):
    """A run's results, as frames."""

    @property
    def model(self) -> Model:
        return Model(self.path.parent / "model.h5")

    def __repr__(self) -> str:
        return f"Run('{self.path.parent}': {self.attributes['status']}, {len(self.steps)} steps)"


def _listed(values: Any) -> list[str]:
    if values is None:
        return []
    return [str(one) for one in (values if pd.api.types.is_list_like(values) else [values])]


def _numbered_categories(data: Data) -> list[str]:
    """In a file these would pass for numbers."""
    columns = data.items() if isinstance(data, pd.DataFrame) else ()
    return [
        str(name)
        for name, column in columns
        if column.dtype == "category" and column.cat.categories.dtype.kind in "iuf"
    ]


def _weighted_columns(data: Data) -> list[str]:
    columns = data.items() if isinstance(data, pd.DataFrame) else ()
    return [
        str(name)
        for name, column in columns
        if column.dtype == object and any(isinstance(cell, dict) for cell in column)
    ]


def _without_weights(data: Data, columns: list[str]) -> Data:
    if not isinstance(data, pd.DataFrame) or not columns:
        return data
    bare = data.copy(deep=False)
    for name, column in data.items():
        if str(name) in columns:
            bare[name] = column.map(lambda cell: list(cell) if isinstance(cell, dict) else cell)
    return bare


def init(
    data: Data,
    *,
    label: Columns | None = None,
    regress: Columns | None = None,
    classify: Columns | None = None,
    user: str | None = None,
    item: str | None = None,
    time: str | None = None,
    ids: Columns | None = None,
    dense: Columns | None = None,
    drop: Columns | None = None,
    positive: object = None,
    explain: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Job:
    """A job that fits the data, to edit and to train. The arguments are `sparsedist init`'s flags,
    and `settings` its `--set`. A frame's job names no data, so give that to `train` too.
    With `explain`, it is printed with the reason for each choice."""
    given = {"label": label, "regress": regress, "classify": classify, "user": user, "item": item}
    given |= {"time": time, "ids": ids, "dense": dense, "drop": drop}
    roles = {flag: _listed(columns) for flag, columns in given.items()}
    named = {column for columns in roles.values() for column in columns}
    weighted = _weighted_columns(data)
    roles["ids"] += [one for one in _numbered_categories(data) + weighted if one not in named]
    roles["positive"] = _listed(positive)
    flags = [f"--{flag}={value}" for flag, values in roles.items() for value in values]
    with tempfile.TemporaryDirectory() as folder:
        files = as_files(_without_weights(data, weighted), folder)
        reading = {key: value for key, value in files.settings.items() if value is not None}
        arguments = ["init", *files.paths, *flags, *as_flags(reading | dict(settings or {}))]
        text = program.run(arguments, names=files.names)
    for note in [text] if explain else re.findall(r"# (Left out: .*)", text):
        print(note, file=sys.stderr)
    job = jobs.from_yaml(text)
    for column in set(weighted) & set(job.get("tables") or {}):
        job["tables"][column] |= {"split": "|", "weighted": True}
    for key in ["train", *files.reading] if files.reading else []:
        job["data"].pop(key, None)
    return job


def _kept_in(folder: Path, data: Data, job: Job, made: list[Path]) -> Files:
    """A frame's file stays with the run, which reads it again to resume or to evaluate. It is named
    by its content, so that it replaces no earlier run's."""
    if not isinstance(data, pd.DataFrame):
        return as_files(data, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        files = as_files(data, drafts, job)
        draft, digest = Path(files.paths[0]), hashlib.sha256()
        with draft.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
        kept = folder / f"frame-{digest.hexdigest()[:16]}{draft.suffix}"
        if not kept.exists():
            made.append(draft.rename(kept))
    return Files([str(kept)], files.reading, {str(kept): draft.name})


def _reading_of(files: Files, job: Job) -> dict[str, Any]:
    """The settings that make the job train on these files, and read its others as before."""
    if not files.reading:
        return {"data.train": files.paths}
    own = dict(files.reading)
    data = job.get("data")
    given = {"format": "csv"} | (data if isinstance(data, dict) else {})
    entry: dict[str, Any] = {"path": files.paths[0]}
    if own["format"] == "csv":
        for key, value in (("delimiter", ","), ("skip_rows", 0)):
            del own[key]
            if given.get(key):
                entry[key] = value
    of_side_tables = ["quoting", "decimal", "encoding"] if given.get("join") else []
    for key in own if given.get("eval") else of_side_tables:
        if key in own and given.get(key) not in (None, own[key]):
            raise InputError(
                f"a frame cannot be read with data.{key}: {given[key]}, as the job's other files "
                "are; give those in one form, or use `evaluate` afterwards"
            )
    return {f"data.{key}": value for key, value in own.items()} | {"data.train": [entry]}


def _keys_of(job: Job | PathLike) -> Job:
    """Of a file, only to look at: the program reads it, and says what is wrong with it."""
    if not isinstance(job, Mapping):
        try:
            return dict(jobs.from_yaml(Path(job).read_text(encoding="utf-8-sig")))
        except (OSError, ValueError, TypeError, AttributeError, yaml.YAMLError):
            return {}
    model = job.get("model")
    keys: Job = jobs.plain({**job, "model": None} if callable(model) else job)
    if callable(model):
        keys["model"] = jobs.plain(ops.trace(model, keys))
    jobs.make_paths_absolute(keys)
    return keys


def train(
    job: Job | PathLike,
    data: Data | None = None,
    out: PathLike = "run",
    *,
    ranks: int = 1,
    resume: bool = False,
    overwrite: bool = False,
    settings: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Run:
    """Trains a job, a dictionary or a file, into the folder `out`. `data` takes the place of its
    `data.train`, and `settings` override its keys, as in `{"train.epochs": 3}`. A dictionary's
    `model` may be a function; see `ops`. Ctrl-C saves the run and ends every rank."""
    folder, display = Path(out).absolute(), Display()
    made: list[Path] = []
    keys = _keys_of(job)
    files = Files([]) if data is None else _kept_in(folder / "frames", data, keys, made)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "job.yaml") if isinstance(job, Mapping) else Path(job).absolute()
        if isinstance(job, Mapping):
            path.write_text(jobs.to_yaml(keys), encoding="utf-8")
        try:
            reading = {} if data is None else _reading_of(files, keys)
            flags = ["--resume"] * resume + ["--overwrite"] * overwrite
            program.run(
                [
                    "train",
                    path,
                    f"--out={folder}",
                    *flags,
                    *as_flags(reading | dict(settings or {})),
                ],
                ranks=ranks,
                names=files.names | {scratch + os.sep: ""},
                on_line=display if progress else lambda _: None,
                environment={"SPARSEDIST_PROGRESS": str(int(progress and display.has_bar))},
            )
        except InputError:
            for path in made:
                path.unlink()
            raise
    return Run(**vars(sparsedist_report.load(folder)))
