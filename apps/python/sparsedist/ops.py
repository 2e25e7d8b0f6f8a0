"""A model as a Python function. It runs once, and is recorded as a job's `custom` graph.

    def model(inputs):
        hidden = ops.linear("hidden", ops.concat(inputs.vectors()), 64, "relu")
        return ops.linear("logit", hidden, 1)

    job["model"] = model

With several tasks it returns a dictionary by their names. `op` reaches every operation.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .errors import InputError
from .jobs import Job


@dataclass(frozen=True, eq=False)
class Value:
    """A node. `+` and `*` work cell by cell, and `value[a:b]` takes some columns."""

    op: str
    keys: dict[str, Any]
    name: str | None = None

    def __add__(self, other: "Value") -> "Value":
        return op("sum", self, other)

    def __radd__(self, other: Any) -> "Value":
        return self if other == 0 else op("sum", other, self)  # `sum` starts with 0

    def __mul__(self, other: "Value") -> "Value":
        return op("product", self, other)

    def __getitem__(self, columns: slice) -> "Value":
        if not isinstance(columns, slice) or columns.stop is None or columns.step:
            raise InputError("a value is cut as in value[2:5], with an end and no step")
        first = columns.start or 0
        return Value("slice", {"in": [self], "from": first, "width": columns.stop - first})


def op(kind: str, /, *inputs: Value, name: str | None = None, **keys: Any) -> Value:
    """Any operation of a custom graph, with its keys. A layer's weights are stored by its name."""
    for value in inputs:
        if not isinstance(value, Value):
            raise InputError(f"{kind} takes values of the model, not {type(value).__name__}")
    given = {key: value for key, value in keys.items() if value is not None}
    return Value(kind, ({"in": list(inputs)} if inputs else {}) | given, name)


def lookup(table: str, ids: Value, **keys: Any) -> Value:
    return op("lookup", ids, table=table, **keys)


def linear(name: str, x: Value, width: int, activation: str | None = None) -> Value:
    return op("linear", x, name=name, width=width, activation=activation)


def dropout(name: str, x: Value, rate: float) -> Value:
    return op("dropout", x, name=name, rate=rate)


def concat(parts: Sequence[Value]) -> Value:
    return op("concat", *parts)


def dot(vectors: Sequence[Value]) -> Value:
    """Every pair's dot product."""
    return op("dot", *vectors)


class Inputs:
    """What a job offers its model."""

    def __init__(self, job: Job) -> None:
        data, tables = job.get("data") or {}, job.get("tables") or {}
        presets = [f"C{i}" for i in range(1, 27)] if data.get("format") in ("criteo", "npy") else []
        self.features: list[tuple[str, str]] = []
        """(table, column) of each column of ids that the job's tables name."""
        for table in dict.fromkeys([*presets, *tables]):
            keys = tables.get(table) if isinstance(tables, dict) else None
            columns = (keys or {}).get("columns", [table])
            listed = columns if isinstance(columns, list) else [columns]
            self.features += [(table, str(column)) for column in listed]

    def dense(self, *columns: str) -> Value:
        """Those dense columns, transformed; by default all."""
        return op("dense", columns=list(columns) or None)

    def ids(self, column: str, table: str | None = None) -> Value:
        return op("ids", column=column, table=table)

    def vectors(self) -> list[Value]:
        """Each feature's pooled vector."""
        return [lookup(table, self.ids(column, table)) for table, column in self.features]


ModelFunction: TypeAlias = Callable[[Inputs], Value | Mapping[str, Value]]


def trace(model: ModelFunction, job: Job) -> Job:
    """The job's `model` keys. Values that do not lead to an output are dropped."""
    graph: Job = {}
    names: dict[Value, str] = {}

    def recorded(setting: Any) -> Any:
        if isinstance(setting, list | tuple):
            return [recorded(item) for item in setting]
        if not isinstance(setting, Value):
            return setting
        if setting not in names:
            keys = {key: recorded(value) for key, value in setting.keys.items()}
            name = names[setting] = setting.name or f"{setting.op}#{len(graph)}"
            if name in graph:
                raise InputError(f"two layers are named '{name}'")
            graph[name] = {"op": setting.op} | keys
        return names[setting]

    result = model(Inputs(job))
    outputs = result if isinstance(result, Mapping) else {"": result}
    for task, value in outputs.items():
        if not isinstance(value, Value):
            raise InputError(f"a model returns its values, not {type(value).__name__}")
        recorded(value if task in ("", value.name) else op("concat", value, name=task))
    return {"type": "custom", "graph": graph}
