"""Jobs as dictionaries, to and from the program's YAML."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import yaml

Job: TypeAlias = dict[str, Any]
WORDS = {"": None, "null": None, "true": True, "false": False}


def _scalar(text: str) -> Any:
    """A number only if it would be written back the same, so the id `007` and `no` stay text."""
    for kind in (int, float):
        try:
            if str(kind(text)) == text and np.isfinite(float(text)):
                return kind(text)
        except ValueError:
            continue
    return WORDS.get(text, text)


def _value(node: yaml.Node | None) -> Any:
    if node is None:
        return {}
    if isinstance(node, yaml.MappingNode):
        return {key.value: _value(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_value(item) for item in node.value]
    return node.value if getattr(node, "style", None) else _scalar(node.value)


def from_yaml(text: str) -> Job:
    job: Job = _value(yaml.compose(text, yaml.SafeLoader))
    return job


def plain(value: Any) -> Any:
    """A copy, in the types that YAML has."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def to_yaml(job: Job) -> str:
    text: str = yaml.safe_dump(job, sort_keys=False, allow_unicode=True, width=1 << 20)
    return text


def make_paths_absolute(job: Job) -> None:
    """A file's are relative to it, and a dictionary's to the current folder."""

    def absolute(entry: Any) -> Any:
        if isinstance(entry, list):
            return [absolute(one) for one in entry]
        if isinstance(entry, dict) and "path" in entry:
            return entry | {"path": absolute(entry["path"])}
        return os.path.abspath(entry) if isinstance(entry, str) else entry

    tables = job.get("tables")
    places = [(job, "plan"), (job.get("storage"), "folder"), (job.get("train"), "init_from")]
    places += [(job.get("data"), key) for key in ("train", "eval", "join", "cache")]
    places += [(table, "init") for table in (tables.values() if isinstance(tables, dict) else ())]
    for section, key in places:
        if isinstance(section, dict) and key in section:
            section[key] = absolute(section[key])
