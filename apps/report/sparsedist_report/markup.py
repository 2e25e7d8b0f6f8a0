"""Pieces of a page. Every function escapes the text that it is given."""

import base64
from collections.abc import Iterable
from html import escape

import pandas as pd

from .charts import colour


def heading(level: int, text: str) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def legend(names: Iterable[str]) -> str:
    items = (
        f'<li><i style="background:{colour(index)}"></i>{escape(name)}</li>'
        for index, name in enumerate(names)
    )
    return f'<ul class="legend">{"".join(items)}</ul>'


def figure(caption: str, svg: bytes) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    text = escape(caption)
    return f'<figure><figcaption>{text}</figcaption><img alt="{text}" src="{source}"></figure>'


def side_by_side(figures: Iterable[str]) -> str:
    return f'<div class="charts">{"".join(figures)}</div>'


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"<td>{escape(value)}</td>"
    if value is None or pd.isna(value):
        return '<td class="number">–</td>'
    is_fraction = isinstance(value, float) and abs(value) < 1000 and not value.is_integer()
    return f'<td class="number">{value:{".4g" if is_fraction else ",.0f"}}</td>'


def table(frame: pd.DataFrame) -> str:
    head = "".join(
        f'<th class="{"" if frame[name].dtype.kind in "OSU" else "number"}">{escape(name)}</th>'
        for name in frame
    )
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in frame.itertuples(index=False))
    return f'<div class="scroll"><table><tr>{head}</tr>{rows}</table></div>'


def folded(summary: str, markup: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{markup}</details>"


def folded_text(summary: str, text: str) -> str:
    return folded(summary, f"<pre>{escape(text)}</pre>")
