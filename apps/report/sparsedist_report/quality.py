"""The part of the report that compares the runs' models, task by task."""

from collections.abc import Iterator, Sequence

import pandas as pd

from . import charts
from .markup import figure, folded, heading, legend, paragraph, side_by_side, table
from .results import LABEL_TASK, Results

METRICS = {
    "auc": "AUC",
    "gauc": "GAUC",
    "logloss": "Log loss",
    "ne": "Normalised entropy",
    "rmse": "RMSE",
    "mae": "MAE",
    "calibration": "Calibration",
    "accuracy": "Accuracy",
    "loss": "Loss",
}
RANKING_METRICS = {"ndcg": "NDCG", "hit": "Hit rate", "recall": "Recall"}
BASELINE = "popular_"
MOST_SEGMENTS_DRAWN = 20


def _title(name: str) -> str:
    metric, _, cutoff = name.removeprefix(BASELINE).partition("@")
    if not cutoff:
        return METRICS.get(name, name.capitalize())
    title = f"{RANKING_METRICS[metric]}@{cutoff}"
    return f"{title} of popular items" if name.startswith(BASELINE) else title


def _metrics_in(frame: pd.DataFrame) -> list[str]:
    cutoffs = sorted({int(name.partition("@")[2]) for name in frame if "@" in name})
    known = [*METRICS, *(f"{metric}@{k}" for k in cutoffs for metric in RANKING_METRICS)]
    found = [name for name in known if name in frame and frame[name].notna().any()]
    return [name for name in found if name != "loss" or "logloss" not in found]


def _titled(frame: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    paired = [name for metric in _metrics_in(frame) for name in (metric, BASELINE + metric)]
    shown = frame[[*first, *(name for name in paired if name in frame), "samples"]]
    return shown.rename(columns=_title)


def _of_model(run: Results, frame: pd.DataFrame, task: str) -> pd.DataFrame:
    """The task's rows for the run's model, or else the latest ones."""
    if frame.empty:
        return frame
    rows = frame[frame["task"] == task]
    step = run.model_step if (rows["step"] == run.model_step).any() else rows["step"].max()
    return rows[rows["step"] == step]


def _figures(runs: Sequence[Results], task: str) -> Iterator[str]:
    prefix = "" if task == LABEL_TASK else f"{task}: "
    frames = [run.tasks.get(task, pd.DataFrame()) for run in runs]
    for metric in _metrics_in(pd.concat(frames)):
        curves = [frame.get(metric, pd.Series(dtype=float)) for frame in frames]
        yield figure(prefix + _title(metric), charts.lines(curves))
    points = [_of_model(run, run.curves, task) for run in runs]
    if any(len(frame) for frame in points):
        yield figure(f"{prefix}Calibration curve", charts.calibration(points))


def _segments(names: Sequence[str], runs: Sequence[Results], task: str) -> Iterator[str]:
    rows = pd.concat(
        _of_model(run, run.segments, task).assign(run=name, place=place)
        for place, (name, run) in enumerate(zip(names, runs))
    )
    if rows.empty:
        return
    for column, found in rows.groupby("column", sort=False):
        numbered = found.assign(number=pd.factorize(found["value"])[0] + 1)
        numbered = numbered.sort_values(["number", "place"]).replace({"value": {"": "(missing)"}})
        is_drawn = numbered["number"] <= MOST_SEGMENTS_DRAWN
        drawn = numbered[is_drawn].set_index("number")
        by_run = [drawn[drawn["place"] == place] for place in range(len(runs))]
        metrics = _metrics_in(drawn)
        chosen = [name for name in metrics if name == metrics[0] or name == "calibration"]
        shown = _titled(numbered, ["number", "value", *(["run"] if len(runs) > 1 else [])])
        yield heading(3, f"By {column}")
        yield side_by_side(
            figure(f"{_title(name)} by {column}", charts.by_segment([one[name] for one in by_run]))
            for name in chosen
        )
        yield table(shown[is_drawn.to_numpy()])
        if not is_drawn.all():
            yield folded("Rarer values", table(shown[~is_drawn.to_numpy()]))


def task_sections(names: Sequence[str], runs: Sequence[Results]) -> Iterator[str]:
    for task in dict.fromkeys(task for run in runs for task in run.tasks):
        models = pd.concat(
            run.tasks[task].loc[[run.model_step]].reset_index().assign(run=name)
            for name, run in zip(names, runs)
            if task in run.tasks
        )
        yield heading(2, "Quality" if task == LABEL_TASK else f"Task {task}")
        yield paragraph(
            "Tables and the calibration curve are of each run's model.h5, or after a refit of its "
            "trial.h5."
        )
        yield table(_titled(models, ["run", "step"]))
        yield legend(names)
        yield side_by_side(_figures(runs, task))
        yield from _segments(names, runs, task)
