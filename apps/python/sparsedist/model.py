"""A stored model's commands."""

import csv
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np
import pandas as pd

import sparsedist_report

from . import jobs, program
from .errors import InputError, SparsedistError
from .frames import Data, PathLike, as_files, as_flags, cell_text, find_column, values_of
from .ids import usual_spelling

Settings = Mapping[str, Any] | None


def _read_columns(path: Path) -> dict[str, Any]:
    with h5py.File(path) as file:
        return {
            unquote(name): (array.asstr() if h5py.check_string_dtype(array.dtype) else array)[()]
            for name, array in file.items()
        }


def _typed_like(texts: Any, column: pd.Series) -> pd.Series:
    """Ids in the type that the frame has them in, if they all fit it."""
    known = {
        usual_spelling(cell_text(value)): value for value in values_of(column.drop_duplicates())
    }
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    kind = column.cat.categories.dtype if is_category else column.dtype
    if kind.kind not in "iufM":
        return pd.Series([known.get(usual_spelling(text), text) for text in texts], dtype=object)
    try:
        parse = {"f": float, "M": pd.Timestamp}.get(kind.kind, int)
        return pd.Series([parse(usual_spelling(text)) for text in texts], dtype=kind)
    except (ValueError, OverflowError, TypeError):
        return pd.Series(texts, dtype=object)


class Model:
    """`ranks` and `settings` are as for `train`. Each call starts the program, which reads the
    model anew, so give it many rows at once; to serve single rows, export it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        if self.path.is_dir():
            self.path /= "model.h5"
        try:
            with h5py.File(self.path) as file:
                if file.attrs["format"] not in ("sparsedist-model", b"sparsedist-model"):
                    raise KeyError
                self.job = jobs.from_yaml(file["job"][()].decode())
                """As it was run."""
        except (OSError, KeyError):
            program.run(["eval", self.path])  # which says what is wrong with it
            raise InputError(f"{self.path}: not a model") from None

    def __repr__(self) -> str:
        return f"Model('{self.path}': {self.job['model']['type']})"

    @contextmanager
    def _running(
        self, command: list[object], data: Data | None, out: str, ranks: int, settings: Settings
    ) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            files = as_files([] if data is None else data, folder, self.job)
            flags = as_flags(files.settings | dict(settings or {}))
            arguments = [*command, self.path, *files.paths, f"--out={folder}/{out}", *flags]
            printed = program.run(arguments, ranks=ranks, names=files.names)
            for line in printed.splitlines():
                if re.search(r"\d (id|user)\(s\) ", line):  # those that the model does not know
                    print(line, file=sys.stderr)
            yield Path(folder, out)

    def predict(self, data: Data, *, ranks: int = 1, settings: Settings = None) -> pd.DataFrame:
        """A column for each task, and a row for each of the data's, with a frame's own index."""
        with self._running(["predict"], data, "out.h5", ranks, settings) as out:
            columns = _read_columns(out)
        tasks = ["prediction", *(self.job.get("tasks") or {})]
        first = [task for task in tasks if task in columns]
        predictions = pd.DataFrame(columns)[list(dict.fromkeys([*first, *columns]))]
        if not isinstance(data, pd.DataFrame):
            return predictions
        if len(predictions) != len(data):
            raise SparsedistError(
                f"only {len(predictions)} of {len(data)} rows are samples; the others repeat the "
                "columns' names, or are totals"
            )
        return predictions.set_axis(data.index)

    def recommend(
        self,
        data: Data,
        k: int = 10,
        *,
        keep_seen: bool = False,
        ranks: int = 1,
        settings: Settings = None,
    ) -> pd.DataFrame:
        """Each user's best items, as the columns user, rank, item and score."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        command: list[object] = ["recommend", f"--k={k}", *["--keep-seen"] * keep_seen]
        with self._running(command, data, "out.h5", ranks, settings) as out:
            best = pd.DataFrame(_read_columns(out))[["user", "rank", "item", "score"]]
        for role in ("user", "item") if isinstance(data, pd.DataFrame) else ():
            column = find_column(data, str(self.job["data"]["events"][role]))
            if column is not None:
                best[role] = _typed_like(best[role], column)
        return best

    def evaluate(
        self, data: Data | None = None, *, ranks: int = 1, settings: Settings = None
    ) -> pd.DataFrame:
        """Each task's metrics; by default on the job's own evaluation data."""
        with self._running(["eval"], data, "eval", ranks, settings) as out:
            tasks = sparsedist_report.load(out).tasks
        return pd.DataFrame({name: metrics.iloc[-1] for name, metrics in tasks.items()}).T

    def vectors(self, table: str, ids: Iterable[Any]) -> pd.DataFrame:
        """The vector that the model reads for each id, by id, as the command `vectors` does."""
        ids = ids if pd.api.types.is_list_like(ids) else [ids]
        # In a list, one missing value would turn 64-bit integers into floats.
        index = pd.Series(ids) if hasattr(ids, "dtype") else pd.Series(list(ids), dtype=object)
        texts = [cell_text(value).strip() for value in values_of(index)]
        is_given = np.array([text != "" for text in texts], dtype=bool)
        with tempfile.TemporaryDirectory() as folder:
            listed, out = Path(folder, "ids"), Path(folder, "out.h5")
            with listed.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows([t] for t in texts if t)
            flags = as_flags({"data.quoting": "csv", "data.encoding": None})
            arguments = ["vectors", f"--out={out}", *flags, "--", self.path, table, listed]
            program.run(arguments, names={str(listed): "ids"})
            found = _read_columns(out)["vectors"]
        vectors = np.zeros((len(texts), found.shape[1]), np.float32)
        vectors[is_given] = found
        names = [f"v{column}" for column in range(found.shape[1])]
        return pd.DataFrame(vectors, pd.Index(index, name="id"), names)

    def prune(
        self, out: PathLike, keep: float, *, quantize: str | None = None, overwrite: bool = False
    ) -> "Model":
        """Writes a smaller model, with that share of the tables' rows, perhaps in int8 or int4."""
        flags = [f"--quantize={quantize}"] * bool(quantize) + ["--overwrite"] * overwrite
        program.run(["prune", self.path, f"--keep={keep}", f"--out={out}", *flags])
        return Model(out)

    def export(self, out: PathLike, *, overwrite: bool = False) -> Path:
        """Writes it as ONNX. `onnx_inputs` then makes that model's inputs."""
        program.run(["export", self.path, f"--out={out}", *["--overwrite"] * overwrite])
        return Path(out)


def load_model(path: PathLike) -> Model:
    """A model.h5, or the one in a run's folder."""
    return Model(path)
