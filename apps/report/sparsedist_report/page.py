"""What the report says, section by section."""

import os
from collections.abc import Iterator, Sequence
from importlib.resources import files

import pandas as pd

from . import charts
from .markup import figure, folded_text, heading, legend, paragraph, side_by_side, table
from .quality import task_sections
from .results import Results

MOST_RANKS_LISTED = 16


def run_names(runs: Sequence[Results]) -> list[str]:
    """The parts of their paths that tell the runs apart."""
    paths = [run.path.absolute() for run in runs]
    paths = [path.parent if path.name == "results.h5" else path for path in paths]
    shared = os.path.commonpath([path.parent for path in paths])
    return [os.fsencode(path.relative_to(shared)).decode(errors="replace") for path in paths]


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[name] if name in frame else pd.Series(dtype=float)


def _evaluated_loss(run: Results) -> pd.Series:
    if run.evaluations.empty:
        return pd.Series(dtype=float)
    evaluations = run.evaluations.set_index("step")
    return evaluations["loss" if "loss" in evaluations else "logloss"]


def _summary(name: str, run: Results) -> dict[str, object]:
    seconds = _column(run.steps, "seconds").sum()
    return {
        "Run": name,
        "Status": run.attributes.get("status"),
        "Model": run.attributes.get("model"),
        "MB": run.attributes.get("model_bytes", float("nan")) / 1e6,
        "Ranks": run.attributes.get("world_size"),
        "Back end": run.attributes.get("backend"),
        "Steps": len(run.steps),
        "Samples/s": run.steps["samples"].sum() / seconds if seconds else float("nan"),
        "Best step": run.attributes.get("best_step", float("nan")),
        "Its loss": _evaluated_loss(run).get(run.model_step, float("nan")),
    }


def _losses(runs: Sequence[Results]) -> Iterator[str]:
    if any(len(run.steps) for run in runs):
        yield figure("Training loss", charts.lines([_column(run.steps, "loss") for run in runs]))
        times = [1e3 * _column(run.steps, "seconds") for run in runs]
        yield figure("Milliseconds a step", charts.lines(times, from_zero=True))
    if any(len(run.tasks) > 1 for run in runs):
        yield figure("Evaluation loss", charts.lines([_evaluated_loss(run) for run in runs]))


def _time(run: Results) -> Iterator[str]:
    if run.phase_seconds.empty or run.step_seconds.empty:
        return
    # An exchange runs beside other work, so only the part that nothing covered costs time.
    is_wait = [p for p in run.phase_seconds if p.endswith(("_dist", "_all_reduce", "load_batch"))]
    work = run.phase_seconds.drop(columns=is_wait)
    waits = run.exposed_seconds.reindex(columns=is_wait, fill_value=0)
    spent = 1e3 * work.join(waits.add_prefix("waiting for ")) / run.step_seconds.shape[1]
    spent = spent[spent.mean().sort_values(ascending=False).index]
    spent = spent.loc[:, spent.max() > 0.005 * spent.sum(axis=1).max()]
    yield heading(3, "Time by phase and rank")
    yield figure("Work, and waits that no work covered", charts.stacked_by_rank(spent, "ms a step"))
    yield legend(spent.columns)

    busy = 1e3 * work.sum(axis=1) / run.step_seconds.shape[1]
    ranks = pd.DataFrame(
        {
            "Rank": run.ranks.index,
            "Host": run.ranks["host"],
            "Device": run.ranks["device"],
            "Working, ms": busy,
            "Against the median": busy / busy.median(),
            "Median step, ms": 1e3 * run.step_seconds.median(axis=1),
            "99th percentile, ms": 1e3 * run.step_seconds.quantile(0.99, axis=1),
            "Peak MB": run.ranks["peak_memory_bytes"] / 1e6,
        }
    )
    yield heading(3, "Stragglers")
    yield paragraph("Ranks keep in step, so the one that works longest sets the pace. It is first.")
    yield table(ranks.nlargest(MOST_RANKS_LISTED, "Working, ms"))


def _plan(run: Results) -> Iterator[str]:
    if run.plan.empty:
        return
    shards = run.plan.groupby("table", sort=False)
    tables = pd.DataFrame(
        {
            "Sharding": shards["sharding"].first(),
            "Shards": shards.size(),
            "First rank": shards["rank"].min(),
            "Most rows in a shard": shards["rows"].max(),
            "Most columns": shards["columns"].max(),
            "MB over all ranks": shards["bytes"].sum() / 1e6,
        }
    )
    yield heading(3, "Plan")
    yield table(tables.rename_axis("Table").reset_index())


def _pruning(run: Results) -> Iterator[str]:
    passes = run.events_named("eviction", "warm_up")
    if passes.empty:
        return
    tables = {name: rows.set_index("step") for name, rows in passes.groupby("table", sort=False)}
    titles = {
        "hit_rate": "Share of lookups with a private row",
        "rows_moved": "Rows given to an id",
        "rows_evicted": "Rows evicted",
        "occupancy": "Share of private rows in use",
    }
    yield heading(3, "Ids and their rows")
    yield legend(tables)
    yield side_by_side(
        figure(title, charts.lines([rows[field] for rows in tables.values()], from_zero=True))
        for field, title in titles.items()
    )


def _body(runs: Sequence[Results]) -> Iterator[str]:
    names = run_names(runs)
    yield heading(1, "sparsedist report")
    yield table(pd.DataFrame(map(_summary, names, runs)))
    yield legend(names)
    yield side_by_side(_losses(runs))
    yield from task_sections(names, runs)
    for name, run in zip(names, runs):
        yield heading(2, name)
        if "error" in run.attributes:
            yield paragraph(f"Failed: {run.attributes['error']}")
        for section in (_time, _plan, _pruning):
            yield from section(run)
        yield folded_text("The job as run", run.job)


def render(runs: Sequence[Results]) -> str:
    """One page that needs no other file, and runs no script."""
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    body = "\n".join(_body(runs))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>sparsedist report</title>
<style>{style}</style>
{body}
</html>
"""
