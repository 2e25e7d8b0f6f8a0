"""From rows to the inputs of an exported model. It needs neither the program nor MPI."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import InputError
from .frames import COLLECTIONS, PathLike, cell_items, cell_text, find_column, values_of
from .ids import SPACES, IdReader, hashed

Array: TypeAlias = NDArray[Any]
NEWEST_VERSION = 1


@dataclass(frozen=True)
class Bags:
    """End to end."""

    ids: Array
    weights: Array
    lengths: Array

    @classmethod
    def of(cls, bags: list[list[tuple[int, float]]]) -> "Bags":
        return cls(
            np.array([number for bag in bags for number, _ in bag], np.uint64),
            np.array([weight for bag in bags for _, weight in bag], np.float32),
            np.array([len(bag) for bag in bags], np.int64),
        )

    def taken(self, rows: Array) -> "Bags":
        lengths = self.lengths[rows]
        shifts = np.cumsum(self.lengths)[rows] - np.cumsum(lengths)
        places = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return Bags(self.ids[places], self.weights[places], lengths)


def _padded(values: Array, lengths: Array) -> Array:
    matrix = np.zeros((len(lengths), lengths.max(initial=0)), values.dtype)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = values
    return matrix


@dataclass(frozen=True)
class Export:
    description: dict[str, Any]
    shapes: dict[str, list[int]]
    """Of each input."""
    items: dict[str, Array]


@lru_cache(maxsize=4)
def _read_export(path: Path, _modified: int) -> Export:
    import onnx  # which takes a while, and which only serving needs

    model = onnx.load(str(path), load_external_data=False)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    if "sparsedist" not in entries:
        raise InputError(f"{path}: sparsedist did not export this model")
    description = json.loads(entries["sparsedist"])
    if description["format_version"] > NEWEST_VERSION:
        raise InputError(f"{path}: its format is newer than this package")
    shapes = {
        one.name: [size.dim_value for size in one.type.tensor_type.shape.dim]
        for one in model.graph.input
    }
    items: dict[str, Array] = {}
    if "item" in description.get("events", {}):
        with h5py.File(path.with_suffix(".items.h5")) as file:
            if file.attrs["model"] not in (description["model"], description["model"].encode()):
                raise InputError(f"{file.filename}: these are the items of another model")
            items = {name: file[name][()] for name in ("keys", "users")}
            for group in ("ids", "offsets", "id_weights"):
                items |= {f"{group}/{name}": one[()] for name, one in file.get(group, {}).items()}
    return Export(description, shapes, items)


def _read_frame(path: Path) -> pd.DataFrame:
    try:
        return _read_plain_file(path)
    except ValueError as error:
        advice = "read it into a frame, unless it is plain CSV, JSON Lines or Parquet"
        raise InputError(f"{path}: {str(error).strip()}; {advice}") from None


def _read_plain_file(path: Path) -> pd.DataFrame:
    if ".parquet" in path.suffixes:
        return pd.read_parquet(path, dtype_backend="numpy_nullable")
    if path.suffix in (".jsonl", ".ndjson"):
        with path.open(encoding="utf-8-sig") as file:
            return pd.DataFrame([json.loads(line) for line in file if line.strip()], dtype=object)
    separator = "\t" if ".tsv" in path.suffixes else ","
    return pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False)


def _number(text: str, missing: list[str], has_comma: bool = False) -> float:
    text = text.strip(SPACES)
    if text in missing or not text:
        return np.nan
    if re.match(r"\d{4}[-/]\d+[-/]\d", text):
        return float(pd.Timestamp(text).timestamp())
    plain = text.replace(".", "").replace(",", ".") if has_comma else text
    try:
        number = float({"true": "1", "false": "0"}.get(text.lower(), plain))
    except ValueError:
        raise InputError(f"'{text}' is neither a plain number nor a date like 2024-01-31") from None
    if np.isinf(number):
        raise InputError(f"'{text}' is not a finite number")
    return number


def _vector(cell: Any, missing: list[str], width: int) -> list[float]:
    if isinstance(cell, COLLECTIONS):
        items = cell_items(cell)
    else:
        text = cell_text(cell).strip(SPACES + "[](){}")
        parts = re.split("[,;|]", text) if re.search("[,;|]", text) else text.split()
        items = [] if text in missing else parts
    if len(items) not in (0, width):
        raise InputError(f"the cell holds {len(items)} numbers, not {width}")
    return [_number(item, missing) for item in items] or [np.nan] * width


class Rows:
    """A frame's cells, as a model reads them."""

    def __init__(self, frame: pd.DataFrame, export: Export) -> None:
        self.frame, self.export = frame, export
        self.events: dict[str, Any] = export.description.get("events", {})

    def column(self, name: str) -> pd.Series | None:
        return find_column(self.frame, name)

    def read(self, name: str, read: Callable[[Any], Any]) -> list[Any]:
        column = self.column(name)
        if column is None:
            first = ", ".join(f"'{label}'" for label in self.frame.columns[:5])
            raise InputError(f"the data has no column '{name}'; its first ones are {first}")
        values = []
        known: dict[str, Any] = {}
        for label, cell in zip(column.index, values_of(column)):
            try:
                if isinstance(cell, COLLECTIONS):
                    values.append(read(cell))
                    continue
                if (text := cell_text(cell)) not in known:
                    known[text] = read(text)
                values.append(known[text])
            except ValueError as error:
                raise InputError(f"row {label}: column '{name}': {error}") from None
        return values

    def numbers(self, name: str, missing: list[str]) -> Array:
        column = self.column(name)
        has_comma = self.export.description.get("decimal") == "comma"
        has_comma &= column is not None and column.dtype.kind != "f"
        return np.array(self.read(name, lambda one: _number(cell_text(one), missing, has_comma)))

    def bags(self, rule: dict[str, Any]) -> Bags:
        # A retrieval model takes a user or an item that it cannot read for an unknown one.
        roles = [self.events[role]["column"] for role in ("user", "item") if "item" in self.events]
        reader = IdReader(rule, self.export.description["normalize"], rule["column"] in roles)
        return Bags.of(self.read(rule["column"], reader.read))

    def keys(self, role: str) -> Array:
        """Of the users or the items; 0 where there is none."""
        rule, normalize = self.events[role], self.export.description["normalize"]

        def key(text: str) -> int:
            return 0 if text.strip(SPACES) in rule["missing"] else hashed(text, normalize)

        return np.array(self.read(rule["column"], key), np.uint64)


class Log:
    """Which rows are samples, and each one's earlier events."""

    def __init__(self, rows: Rows, per_user: bool) -> None:
        def has(role: str) -> bool:
            is_needed = role in rows.events and not per_user
            return is_needed or (
                role in rows.events and rows.column(rows.events[role]["column"]) is not None
            )

        self.users = rows.keys("user")
        self.times = np.zeros(len(self.users))
        if has("time"):
            self.times = rows.numbers(rows.events["time"]["column"], rows.events["time"]["missing"])
            self.times[np.isnan(self.times)] = -np.inf
        is_event = self.users != 0
        if "item" in rows.events:
            items = rows.keys("item") if has("item") else np.zeros_like(self.users)
            self.items = pd.Index(rows.export.items["keys"]).get_indexer(items)
            is_event &= self.items >= 0

        order = np.lexsort((self.times, self.users))
        self.events = order[is_event[order]]
        places = np.argsort(order)
        self.samples = np.arange(len(order))
        if per_user:
            firsts = np.sort(np.unique(self.users, return_index=True)[1])
            places = np.searchsorted(self.users[order], self.users[firsts], "right")
            places = places[self.users[firsts] != 0]
            self.samples = order[places - 1]
        self.ends = np.concatenate([[0], np.cumsum(is_event[order])])[places]
        self.begins = np.searchsorted(self.users[self.events], self.users[self.samples])

    def history(self, length: int) -> tuple[Array, Array]:
        """The rows of all samples' events, end to end, and how many each has."""
        counts = np.minimum(self.ends - self.begins, length)
        places = np.arange(counts.sum()) + np.repeat(self.ends - np.cumsum(counts), counts)
        return self.events[places], counts


def _bags_of_events(rows: Rows, log: Log, name: str, rule: dict[str, Any], events: Array) -> Bags:
    """A column of the items that the frame lacks comes from the catalogue."""
    stored = rows.export.items
    escaped = name.replace("%", "%25").replace("/", "%2F")
    if rows.column(rule["column"]) is None and f"ids/{escaped}" in stored:
        ids = stored[f"ids/{escaped}"]
        weights = stored.get(f"id_weights/{escaped}", np.ones(len(ids), np.float32))
        return Bags(ids, weights, np.diff(stored[f"offsets/{escaped}"])).taken(log.items[events])
    return rows.bags(rule).taken(events) if len(events) else Bags.of([])


def _id_inputs(
    rows: Rows, log: Log | None, name: str, rule: dict[str, Any]
) -> Iterable[tuple[str, Array]]:
    if log and "history" in rule:
        events, counts = log.history(rule["history"])
        bags = _bags_of_events(rows, log, name, rule, events)
        each = _padded(bags.lengths, counts)
        lengths = each.sum(axis=1)
        yield from (("counts", each), ("events", counts))
        yield "times", _padded(log.times[events], counts)
    else:
        bags = rows.bags(rule).taken(log.samples) if log else rows.bags(rule)
        lengths = bags.lengths
    yield "ids", _padded(bags.ids, lengths)
    yield "id_weights", _padded(bags.weights, lengths)
    if log and rule.get("is_user"):
        lengths = lengths * np.isin(log.users[log.samples], rows.export.items["users"])
    yield "lengths", lengths


def onnx_inputs(
    model: PathLike, data: pd.DataFrame | PathLike, *, per_user: bool = False
) -> dict[str, Array]:
    """The inputs that make an exported model give what `predict` does for each row. A history
    holds the user's earlier rows. With `per_user` they are as for `recommend`: a sample for each
    user, in the order of their first rows, with all their rows as its history."""
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        raise InputError(f"data must be a frame or a path, not {type(data).__name__}")
    path = Path(model).absolute()
    export = _read_export(path, path.stat().st_mtime_ns)
    rows = Rows(data if isinstance(data, pd.DataFrame) else _read_frame(Path(data)), export)
    if per_user and not rows.events:
        raise InputError(f"{model}: per_user needs a model of users' events")
    log = Log(rows, per_user) if rows.events else None

    inputs = {}
    for name, rule in export.description["dense"].items():
        shape, missing = export.shapes[f"dense/{name}"], rule["missing"]
        if len(shape) == 1:
            numbers = rows.numbers(name, missing)
        else:
            cells = rows.read(name, partial(_vector, missing=missing, width=shape[1]))
            numbers = np.array(cells).reshape(-1, shape[1])
        inputs[f"dense/{name}"] = (numbers[log.samples] if log else numbers).astype(np.float32)
    for name, rule in export.description["ids"].items():
        inputs |= {f"{kind}/{name}": array for kind, array in _id_inputs(rows, log, name, rule)}
    return {name: inputs[name] for name in export.shapes}
