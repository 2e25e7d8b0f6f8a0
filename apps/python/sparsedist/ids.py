"""From a cell to its ids, by the rules of the manual's page on data. The tests hold these to the
program's."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import xxhash

from .errors import InputError
from .frames import COLLECTIONS, cell_items, cell_text

SPACES = " \t\r\n\u00a0"
TRUTHS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
GROUPED = re.compile(
    r"[1-9]\d{0,2}(?:(?:,\d\d(?=,)|,\d{3})+|([ '’\u00a0\u202f\u2009])\d{3}(?:\1\d{3})*)", re.A
)
WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+", re.A)


def _without_zero_fraction(text: str) -> str:
    whole = WHOLE_FLOAT.fullmatch(text)
    return whole[1] if whole else text


def _ungrouped(text: str) -> str:
    return re.sub(r"\D", "", text) if GROUPED.fullmatch(text) else text


def usual_spelling(text: str, normalize: bool = True) -> str:
    text = text.strip(SPACES).replace("\r\n", "\n").replace("\r", "\n")
    if normalize:
        text = unicodedata.normalize("NFC", _ungrouped(text))
        text = text.replace("\u00a0", " ").replace("\u202f", " ")
        is_midnight = len(text) == 19 and text[4] == "-" and text.endswith(" 00:00:00")
        text = text[:10] if is_midnight else TRUTHS.get(text, text)
    return _without_zero_fraction(text)


def hashed(text: str, normalize: bool) -> int:
    digest: int = xxhash.xxh3_64_intdigest(usual_spelling(text, normalize).encode())
    return digest


def _split(text: str, separator: str, normalize: bool) -> list[str]:
    """A list may stand in brackets, and its ids then in quotes."""
    closing = {"[": "]", "{": "}", "(": ")"}.get(text[:1], "")
    is_bracketed = bool(normalize and closing and len(text) > 1 and text.endswith(closing)) and (
        text.index(closing) == len(text) - 1 or text[1] in "'\""
    )
    text = text[1:-1] if is_bracketed else text
    items = []
    while text := text.strip(SPACES):
        quote_end = text.find(text[0], 1) if is_bracketed and text[0] in "'\"" else -1
        end = text.find(separator, max(quote_end, 0))
        item = (text if end < 0 else text[:end]).strip(SPACES)
        items.append(item[1:-1].strip(SPACES) if len(item) == quote_end + 1 else item)
        text = "" if end < 0 else text[end + len(separator) :]
    return [item for item in items if item]


@dataclass
class IdReader:
    """`rule` is a column's entry in an exported model's description."""

    rule: dict[str, Any]
    normalize: bool
    skips_bad_ids: bool = False

    def __post_init__(self) -> None:
        self._ignored = {self._id_of(text) for text in self.rule["ignore"]} - {None}

    def _id_of(self, text: str) -> int | None:
        kind = self.rule["ids"]
        if kind == "hash":
            return hashed(text, self.normalize)
        if kind == "hex":
            digits = re.fullmatch(r"(?:0[xX])?([0-9a-fA-F]{1,16})", _without_zero_fraction(text))
            return int(digits[1], 16) if digits else None
        text = _without_zero_fraction((_ungrouped(text) if self.normalize else text).lstrip("+"))
        is_integer = re.fullmatch(r"-?\d{1,20}", text, re.A) and -(2**63) <= int(text) < 2**64
        return int(text) % 2**64 if is_integer else None

    def _items(self, cell: Any) -> list[str]:
        if isinstance(cell, COLLECTIONS):
            return [item for text in cell_items(cell) for item in self._items(text)]
        text = cell_text(cell).strip(SPACES)
        if text in self.rule["missing"]:
            return []
        return _split(text, self.rule["split"], self.normalize) if self.rule["split"] else [text]

    def read(self, cell: Any) -> list[tuple[int, float]]:
        """The cell's ids, with their weights."""
        bag = []
        for item in self._items(cell):
            text, weight = item, "1"
            if self.rule["weighted"] and ":" in item:
                text, weight = (part.strip(SPACES) for part in item.rsplit(":", 1))
            number = self._id_of(text)
            if text in self.rule["ignore"] or number in self._ignored:
                continue
            if number is not None and number < self.rule.get("rows", 2**64):
                bag.append((number, float(weight)))
            elif not self.skips_bad_ids:
                kind = self.rule["ids"]
                raise InputError(f"'{text}' is no id of a table with `ids: {kind}`")
        return bag
