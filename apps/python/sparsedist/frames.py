"""Hands frames to the program as files, so that they mean just what those files would."""

import datetime
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = pd.DataFrame | PathLike | Sequence[PathLike]
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray, dict)

# Whatever the job's own files were like.
PLAIN_READING: dict[str, Any] = {
    "quoting": None,
    "decimal": None,
    "encoding": None,
    "columns": None,
    "skip_rows": None,
    "delimiter": None,
}


def cell_text(value: Any) -> str:
    """As a CSV file has it: empty if it is missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, COLLECTIONS):
        return str(cell_items(value))
    if pd.isna(value):
        return ""
    if isinstance(value, np.datetime64):
        return str(pd.Timestamp(value))
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value).total_seconds())
    return str(value)


def cell_items(cell: Any) -> list[str]:
    """Of a collection. A dictionary has the weights of its ids, and a set no order of its own."""
    if isinstance(cell, dict):
        return [f"{cell_text(key)}:{cell_text(weight)}" for key, weight in cell.items()]
    items = [cell_text(item) for item in cell]
    return sorted(items) if isinstance(cell, set | frozenset) else items


def values_of(column: pd.Series) -> Any:
    """Iterating a series would widen its float32 numbers, and so add digits."""
    if column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) == 4:
        return column.to_numpy(np.float32, na_value=np.nan)
    return column.astype(object)


def loosely(name: object) -> str:
    """Where no column's name matches exactly, case, spaces and the like do not count."""
    return re.sub(r"[\s_.-]", "", str(name).casefold())


def find_column(frame: pd.DataFrame, name: str) -> pd.Series | None:
    for key in (str, loosely):
        for label, column in frame.items():
            if key(label) == key(name):
                return column
    return None


def has_collections(column: pd.Series) -> bool:
    may_have = column.dtype == object or re.search(r"list|struct|map", str(column.dtype))
    return bool(may_have) and any(isinstance(cell, COLLECTIONS) for cell in column)


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    plain = frame.copy(deep=False)
    for name, column in frame.items():
        # pandas spells only these as `cell_text` does, whatever the other rows hold.
        if column.dtype.kind not in "iub" and column.dtype not in (np.float32, np.float64):
            plain[name] = np.array([cell_text(cell) for cell in values_of(column)], dtype=object)
    # With both in a line's end, a cell that holds either is quoted.
    plain.to_csv(path, index=False, lineterminator="\r\n")


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    def plain(cell: Any) -> Any:
        return cell_items(cell) if isinstance(cell, COLLECTIONS) else cell_text(cell)

    with path.open("w", encoding="utf-8") as file:
        for row in zip(*(values_of(column) for _, column in frame.items())):
            cells = dict(zip(frame.columns, map(plain, row)))
            file.write(json.dumps(cells, ensure_ascii=False) + "\n")


@dataclass
class Files:
    """Data, as the program takes it."""

    paths: list[str]
    reading: dict[str, Any] = field(default_factory=dict)
    """The keys of `data` that a frame's file needs."""
    names: dict[str, str] = field(default_factory=dict)
    """What messages should call that file."""

    @property
    def settings(self) -> dict[str, Any]:
        return {f"data.{key}": value for key, value in self.reading.items()}


def _words_of(keys: Any) -> set[str]:
    if isinstance(keys, Mapping):
        return _words_of([*keys, *keys.values()])
    if isinstance(keys, list | tuple):
        return {word for item in keys for word in _words_of(item)}
    return {str(keys)}


def _named_as_in(job: Mapping[str, Any], frame: pd.DataFrame) -> pd.DataFrame:
    """A key of JSON Lines must be spelled exactly, so each of the job's spellings gets one."""
    near = {loosely(name): name for name in reversed(frame.columns)}
    words = sorted(_words_of(job) - set(frame.columns))
    return frame.assign(
        **{word: frame[near[loosely(word)]] for word in words if loosely(word) in near}
    )


def as_files(data: Data, folder: PathLike, job: Mapping[str, Any] | None = None) -> Files:
    """A frame is written into the folder: as CSV, or if it holds lists as JSON Lines."""
    if not isinstance(data, pd.DataFrame):
        paths = [data] if isinstance(data, str | os.PathLike) else data
        if not isinstance(paths, Sequence) or not all(
            isinstance(path, str | os.PathLike) for path in paths
        ):
            raise InputError(f"data must be a frame, a path or paths, not {type(data).__name__}")
        return Files([os.path.abspath(path) for path in paths])

    frame = data.set_axis([str(column) for column in data.columns], axis=1)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"the frame has two columns named '{twice}'")
    has_lists = any(has_collections(column) for _, column in frame.items())
    path = Path(folder, "frame.jsonl" if has_lists else "frame.csv").absolute()
    if has_lists:
        _write_json_lines(_named_as_in(job or {}, frame), path)
    else:
        _write_csv(frame, path)
    as_csv = {"format": "csv", "delimiter": ",", "quoting": "csv"}
    reading = PLAIN_READING | ({"format": "jsonl"} if has_lists else as_csv)
    if not has_lists and not any(dtype.kind == "f" for dtype in frame.dtypes):
        del reading["decimal"]  # any fraction is text, and so is written in the job's way
    return Files([str(path)], reading, {str(path): path.name})


def as_flags(settings: Mapping[str, Any] | None) -> list[str]:
    """JSON is YAML too."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)

    return [
        f"--set={key}={json.dumps(value, ensure_ascii=False, default=plain)}"
        for key, value in (settings or {}).items()
    ]
