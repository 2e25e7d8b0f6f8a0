"""Reads a results file."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

NEWEST_VERSION = 1
LABEL_TASK = "prediction"


class ResultsError(Exception):
    """The message names the file and the cause."""


@dataclass(frozen=True)
class Results:
    """One run. A frame is empty where the file has nothing, as for the steps of an evaluation."""

    path: Path
    attributes: dict[str, Any]
    job: str
    steps: pd.DataFrame
    """loss, samples and seconds, by step from 1."""
    evaluations: pd.DataFrame
    plan: pd.DataFrame
    events: pd.DataFrame
    """`fields` holds dictionaries."""
    ranks: pd.DataFrame
    """What each rank returned, less the frames below."""
    phase_seconds: pd.DataFrame
    """A row for each rank and a column for each phase, like the next two."""
    exposed_seconds: pd.DataFrame
    bytes_sent: pd.DataFrame
    step_seconds: pd.DataFrame
    """A row for each rank and a column for each step of the latest launch, like the next."""
    rank_loss: pd.DataFrame
    tasks: dict[str, pd.DataFrame]
    """Each task's metrics by step, in the job's order."""
    curves: pd.DataFrame
    """The points of the calibration curves of the best and the last evaluation, like the next."""
    segments: pd.DataFrame

    @property
    def model_step(self) -> int | None:
        """The step of the best evaluation, or else of the last."""
        steps: list[int] = list(self.evaluations.get("step", []))
        best: int | None = self.attributes.get("best_step")
        return best if best in steps or not steps else steps[-1]

    def events_named(self, *names: str) -> pd.DataFrame:
        """Those events, with a column for each of their fields."""
        if self.events.empty:
            return self.events
        chosen = self.events[self.events["name"].isin(names)].reset_index(drop=True)
        fields = pd.DataFrame(chosen["fields"].tolist())
        return chosen.drop(columns="fields").join(fields, rsuffix="_field")


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value.item() if getattr(value, "shape", None) == () else value


def _columns(file: h5py.File, group: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: item.asstr(errors="replace")[()]
            if h5py.check_string_dtype(item.dtype)
            else item[()]
            for name, item in file.get(group, {}).items()
            if isinstance(item, h5py.Dataset) and item.ndim == 1
        }
    )


def _by_rank_and_step(file: h5py.File, path: str, last_step: int) -> pd.DataFrame:
    if path not in file or file[path].ndim != 2:
        return pd.DataFrame()
    values = file[path][()]
    return pd.DataFrame(values, columns=range(last_step - values.shape[1] + 1, last_step + 1))


def _escaped(name: str) -> str:
    special = {"": "%", ".": "%2E"}
    return special.get(name, name.replace("%", "%25").replace("/", "%2F").replace("\0", "%00"))


def _tasks(file: h5py.File) -> dict[str, pd.DataFrame]:
    evaluations = _columns(file, "eval")
    if evaluations.empty:
        return {}
    if "task_names" not in file:  # from before there were tasks
        return {LABEL_TASK: evaluations.set_index("step")}
    return {
        name: _columns(file, f"tasks/{_escaped(name)}").set_index(evaluations["step"])
        for name in file["task_names"].asstr()[()]
    }


def _read(path: Path, file: h5py.File) -> Results:
    attributes = {name: _plain(value) for name, value in file.attrs.items()}
    if attributes.get("format") != "sparsedist-results":
        kind = attributes.get("format", "no file of sparsedist's")
        raise ResultsError(f"{path}: not a results file, but {kind}")
    if attributes["format_version"] > NEWEST_VERSION:
        raise ResultsError(
            f"{path}: format version {attributes['format_version']} is newer than this package"
        )
    steps = _columns(file, "steps")
    steps.index = pd.RangeIndex(1, len(steps) + 1, name="step")
    events = _columns(file, "events")
    if not events.empty:
        events["fields"] = events["fields"].map(json.loads)
    return Results(
        path=path,
        attributes=attributes,
        job=_plain(file["job"][()]),
        steps=steps,
        evaluations=_columns(file, "eval"),
        plan=_columns(file, "plan"),
        events=events,
        ranks=_columns(file, "ranks").rename_axis("rank"),
        phase_seconds=_columns(file, "ranks/phase_seconds"),
        exposed_seconds=_columns(file, "ranks/exposed_seconds"),
        bytes_sent=_columns(file, "ranks/bytes_sent"),
        step_seconds=_by_rank_and_step(file, "ranks/step_seconds", len(steps)),
        rank_loss=_by_rank_and_step(file, "ranks/loss", len(steps)),
        tasks=_tasks(file),
        curves=_columns(file, "curves"),
        segments=_columns(file, "segments"),
    )


def load(path: str | os.PathLike[str]) -> Results:
    """Reads a results.h5, or the one in a run's folder."""
    path = Path(path)
    if path.is_dir():
        path /= "results.h5"
    if not path.exists():
        raise ResultsError(f"{path}: no such file")
    try:
        with h5py.File(path, "r") as file:
            return _read(path, file)
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise ResultsError(f"{path}: cannot be read as results: {error}") from error
