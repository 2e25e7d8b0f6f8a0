"""Charts as SVG. They hold no text of the user's: the page writes the legends."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which readers with any colour vision can tell apart, and then others.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442"),
    *("#882255", "#999933", "#332288", "#88ccbb", "#aa4499", "#999999", "#663300"),
)
MOST_POINTS = 200


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def _svg(draw: Callable[[Any], None], size: tuple[float, float]) -> bytes:
    with matplotlib.rc_context({"svg.hashsalt": "sparsedist", "font.size": 9}):
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        text = io.BytesIO()
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _thinned(series: pd.Series) -> pd.Series:
    """Means over runs of neighbouring points, so that a long run is as readable as a short one."""
    runs = np.arange(len(series)) // max(1, -(-len(series) // MOST_POINTS))
    return pd.Series(
        series.groupby(runs).mean().array, series.index.to_series().groupby(runs).max()
    )


def lines(curves: Sequence[pd.Series], from_zero: bool = False) -> bytes:
    """Each curve against the step, in the colour of its place."""

    def draw(axes: Any) -> None:
        for index, curve in enumerate(map(_thinned, curves)):
            marker = "o" if len(curve) < 30 else ""
            axes.plot(curve.index, curve.to_numpy(), color=colour(index), marker=marker, ms=3)
        axes.set_xlabel("step")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y", color="#e6e6e6")
        if from_zero:
            axes.set_ylim(bottom=0)

    return _svg(draw, (4.4, 2.6))


def calibration(curves: Sequence[pd.DataFrame]) -> bytes:
    """Each frame's observed means against its predicted ones, which agree on the diagonal."""

    def draw(axes: Any) -> None:
        for index, curve in enumerate(curves):
            if len(curve):
                points = curve["predicted"].to_numpy(), curve["observed"].to_numpy()
                axes.plot(*points, color=colour(index), marker="o", ms=3)
        ends = axes.get_xlim()
        axes.plot(ends, ends, color="#999999", linestyle="--", linewidth=0.8, zorder=0)
        axes.set(xlabel="predicted", ylabel="observed", xlim=ends)

    return _svg(draw, (4.4, 2.6))


def by_segment(values: Sequence[pd.Series]) -> bytes:
    """Each series as dots over its segments' numbers."""

    def draw(axes: Any) -> None:
        for index, series in enumerate(values):
            axes.plot(series.index.to_numpy(), series.to_numpy(), "o", color=colour(index), ms=4)
        axes.set_xlabel("number in the table")
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        axes.grid(color="#e6e6e6")

    return _svg(draw, (4.4, 2.6))


def stacked_by_rank(frame: pd.DataFrame, unit: str) -> bytes:
    """A bar for each row, with a part for each column in the colour of its place."""

    def draw(axes: Any) -> None:
        ends = frame.cumsum(axis=1)
        for index, column in enumerate(frame):
            starts = ends[column] - frame[column]
            axes.barh(frame.index, frame[column], left=starts, color=colour(index))
        axes.set(xlabel=unit, ylabel="rank", ylim=(len(frame) - 0.5, -0.5))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    return _svg(draw, (9, min(6, 1 + 0.3 * len(frame))))
