"""Each task's metrics against scikit-learn on predict's output, and what train.best_by decides."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_model, only_message, read

pd = pytest.importorskip("pandas")
sk = pytest.importorskip("sklearn.metrics")

JOB = """\
data: {train: train.csv, eval: test.csv, weight: weight, dense: {price: standard}}
tasks:
  stars: {type: regression}
  clicked: {}
  "=a/share": {type: rate, column: share, weight: 2}
  kind: {type: multiclass, classes: [=low, high, "middle, or so"]}
metrics: {group_by: user, segments: [shop]}
embedding: {dim: 4, rows: 50}
tables: {user: {ids: index}}
model:
  type: custom
  graph:
    price: {op: dense}
    users: {op: ids, table: user}
    user: {op: lookup, table: user, in: users}
    both: {op: concat, in: [price, user]}
    hidden: {op: linear, in: both, width: 16, activation: tanh}
    outputs: {op: linear, in: hidden, width: 6}
optimizer:
  dense: {type: adagrad, lr: 0.1}
  tables: {type: rowwise_adagrad, lr: 0.1}
train: {batch: 16, epochs: 3}
"""
STARS_ALONE = ["tasks={stars: {type: regression}}", "model.graph.outputs.width=1"]
COLUMNS = {"stars": "stars", "clicked": "clicked", "=a/share": "share", "kind": "kind"}
CLASSES = ["=low", "high", "middle, or so"]


def write_samples(path, rows, seed):
    random = np.random.default_rng(seed)
    user = random.integers(20, size=rows)
    # No two are equal: rounding, which depends on the place in a batch, would decide their ties.
    price = random.integers(5, size=rows) + np.arange(rows) / 1000
    liking = user % 2 + price / 4 - 1
    frame = pd.DataFrame(
        {
            "user": user,
            "price": price,
            "shop": random.choice(["north", "<b>south</b>", ""], rows),
            "weight": random.integers(4, size=rows) / 2,
            "stars": 1e9 + 3 * liking + random.normal(size=rows),
            "clicked": (liking + random.normal(size=rows) > 0).astype(float),
            "share": np.clip(0.5 + 0.3 * liking + random.normal(0, 0.2, rows), 0, 1).round(2),
            "kind": np.array(CLASSES)[(user + (random.random(rows) < 0.3)) % 3],
        }
    )
    for column in COLUMNS.values():
        frame[column] = frame[column].mask(random.random(rows) < 0.15)
    frame.to_csv(path, index=False)
    return frame


@pytest.fixture
def truth(sd):
    Path("job.yaml").write_text(JOB)
    write_samples("train.csv", 160, 0)
    return write_samples("test.csv", 16 * 20 + 1, 1)  # the last batch leaves ranks without samples


def as_labels(y, p, w):
    """A rate is that much of a positive, and the rest of a negative."""
    return np.repeat([1, 0], len(y)), np.tile(p, 2), np.concatenate([w * y, w * (1 - y)])


def auc(y, p, w):
    labels, scores, weights = as_labels(y, p, w)
    return sk.roc_auc_score(labels, scores, sample_weight=weights)


def expected_metrics(task, truth, predicted):
    rows = truth.dropna(subset=[COLUMNS[task]])
    y, w, p = rows[COLUMNS[task]], rows["weight"], predicted.loc[rows.index, task]
    found = {"samples": len(rows)}
    if task == "kind":
        chances = predicted.loc[rows.index, [f"kind.{name}" for name in CLASSES]]
        found["logloss"] = found["loss"] = sk.log_loss(y, chances, sample_weight=w, labels=CLASSES)
        return found | {"accuracy": sk.accuracy_score(y, p, sample_weight=w)}
    found["calibration"] = np.average(p, weights=w) / np.average(y, weights=w)
    if task == "stars":
        found["rmse"] = np.sqrt(sk.mean_squared_error(y, p, sample_weight=w))
        return found | {"mae": sk.mean_absolute_error(y, p, sample_weight=w)}

    def log_loss(scores):
        labels, scores, weights = as_labels(y, scores, w)
        return sk.log_loss(labels, scores, sample_weight=weights)

    found["logloss"] = found["loss"] = log_loss(p)
    found["ne"] = log_loss(p) / log_loss(np.full(len(p), np.average(y, weights=w)))
    found["auc"] = auc(y, p, w)
    groups = [g for g in rows.groupby("user").groups.values() if 0 < w[g] @ y[g] < w[g].sum()]
    aucs = [auc(y[g], p[g], w[g]) for g in groups]
    found["gauc"] = np.average(aucs, weights=[w[g].sum() for g in groups])
    if task == "clicked":
        found["accuracy"] = sk.accuracy_score(y, p > 0.5, sample_weight=w)
    return found


def frame_of(path, group="/"):
    with h5py.File(path) as file:
        return pd.DataFrame(
            {
                name.replace("%2F", "/"): item.asstr()[()] if item.dtype.kind in "OS" else item[()]
                for name, item in file[group].items()
            }
        )


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_metrics_agree_with_scikit_learn(sd, truth, ranks):
    printed = sd.train(ranks=ranks).stdout
    sd.run("predict", "run/model.h5", "test.csv", "--out", "p.h5", ranks=ranks)
    predicted = frame_of("p.h5")
    predicted = predicted.astype({name: float for name in predicted if name != "kind"})
    results = read("run/results.h5")
    step = results["@best_step"]
    best = list(results["eval/step"]).index(step)
    segments = frame_of("run/results.h5", "segments").query("step == @step")
    curves = frame_of("run/results.h5", "curves").query("step == @step")

    total = 0
    for task, column in COLUMNS.items():
        stored = frame_of("run/results.h5", "tasks/" + task.replace("/", "%2F"))
        expected = expected_metrics(task, truth, predicted)
        assert len(stored) == 3 and set(stored) == {"loss", *expected}
        assert dict(stored.loc[best, list(expected)]) == pytest.approx(expected, rel=2e-6), task
        assert f"\n  {task}: " in printed
        total += stored["loss"] * (2 if column == "share" else 1)

        own = segments[segments["task"] == task].set_index("value")
        assert list(own.index) == list(truth["shop"].value_counts().index)
        for shop, rows in truth.groupby("shop"):
            expected = expected_metrics(task, rows, predicted)
            assert dict(own.loc[shop, list(expected)]) == pytest.approx(expected, rel=2e-6), shop

        curve, rows = curves[curves["task"] == task], truth.dropna(subset=[column])
        assert curve.empty == (task == "kind")
        if not curve.empty:
            assert 10 < len(curve) <= 20 and curve["predicted"].is_monotonic_increasing
            assert curve["weight"] @ curve["observed"] == pytest.approx(
                rows[column] @ rows["weight"]
            )
    assert results["eval/loss"] == pytest.approx(total) and total.argmin() == best
    for metric in ("auc", "logloss", "ne", "calibration"):
        assert list(results[f"eval/{metric}"]) == list(results[f"tasks/clicked/{metric}"])


def test_the_commands_print_each_task_and_eval_each_segment(sd, truth):
    sd.train("train.epochs=1")
    line = f"  stars: RMSE {read('run/results.h5')['tasks/stars/rmse'][0]:.4f}, MAE"
    evaluated = sd.run("eval", "run/model.h5").stdout
    assert line in evaluated and "clicked, shop 'north': AUC" in evaluated
    assert line in sd.run("show", "run/model.h5").stdout
    assert line in sd.run("show", "run/eval/results.h5").stdout
    assert line in sd.run("prune", "run/model.h5", "--keep", 1, "--eval", "--out", "a.h5").stdout


def test_predictions_in_csv_stay_text_and_replace_only_their_kind(sd, truth):
    sd.train()
    predict = ["predict", "run/model.h5", "test.csv", "--out"]
    sd.run(*predict, "p.h5")
    sd.run(*predict, "p.csv")
    printed = sd.run(*predict, "p.csv", "--copy", "user").stdout
    exact, text = frame_of("p.h5"), pd.read_csv("p.csv", float_precision="round_trip")
    chances = [f"kind.{name}" for name in CLASSES]
    assert list(text) == ["user", "stars", "clicked", "'=a/share", "kind", *chances]
    assert list(text["stars"]) == list(exact["stars"]) and text["stars"].nunique() > 20
    assert list(text["kind"]) == list(exact["kind"].replace("=low", "'=low"))
    assert list(exact["kind"]) == [CLASSES[place] for place in exact[chances].values.argmax(axis=1)]
    assert f"{1 + (exact['kind'] == '=low').sum()} cell(s) begin" in printed
    assert "already has" in only_message(sd.run(*predict, "p.csv", "--copy", "stars", status=2))

    sd.train(*STARS_ALONE, flags=["--overwrite"])
    Path("true.csv").write_text("user,stars\n3,4.5\n")
    assert "would replace" in only_message(sd.run(*predict, "true.csv", status=2))
    assert np.isnan(read("run/results.h5")["eval/auc"]).all()


BADNESS = {
    "auc": lambda results: -results["tasks/clicked/auc"],
    "stars.mae": lambda results: results["tasks/stars/mae"],
    "clicked.calibration": lambda results: abs(results["tasks/clicked/calibration"] - 1),
}


@pytest.mark.parametrize("best_by", BADNESS)
def test_best_by_picks_the_model_and_ends_the_run(sd, truth, best_by):
    settings = [f"train.best_by={best_by}", "train.epochs=500", "train.patience=4"]
    assert "no better" in sd.train(*settings, out="unbroken").stdout
    results = read("unbroken/results.h5")
    assert BADNESS[best_by](results).argmin() == len(results["eval/step"]) - 5
    for name in ("model", "best"):
        assert read(f"unbroken/{name}.h5")["progress/steps"] == results["eval/step"][-5]
    assert set(results["curves/step"]) == set(results["eval/step"][[-5, -1]])

    sd.train(*settings, f"train.steps={results['eval/step'][-3]}")
    sd.resume(*settings)
    assert_same_model("run/model.h5", "unbroken/model.h5")
    for path, values in read("run/results.h5").items():
        if path.startswith(("eval/", "tasks/", "curves/", "segments/")):
            np.testing.assert_array_equal(values, results[path], path)
    assert "already done" in sd.resume(*settings).stdout


@pytest.mark.parametrize("best_by", ["auc", "stars.mae"])
def test_a_resumed_run_may_follow_another_metric(sd, truth, best_by):
    settings = ["train.epochs=500", "train.patience=3"]
    sd.train(*settings, "metrics=null")
    before = read("run/results.h5")
    sd.resume(*settings, f"train.best_by={best_by}", ranks=2)
    results = read("run/results.h5")
    is_new = results["eval/step"] > before["eval/step"][-1]
    badness = BADNESS[best_by](results)
    assert badness[is_new].argmin() == is_new.sum() - 4
    contenders = is_new | (results["eval/step"] == before["@best_step"])
    winner = results["eval/step"][contenders][badness[contenders].argmin()]
    assert read("run/model.h5")["progress/steps"] == read("run/best.h5")["progress/steps"] == winner
    assert list(np.isnan(results["tasks/clicked/gauc"])) == list(~is_new)


def test_an_unknown_metric_is_refused_before_any_conversion(sd, truth):
    message = only_message(sd.train("train.best_by=stars.auc", ranks=2, status=2))
    assert "train.best_by" in message and "stars.rmse" in message and "clicked.gauc" in message
    assert not Path("run/cache").exists()


def test_patience_without_evaluation_has_no_effect(sd):
    sd.train("data.holdout=0", "train.patience=1", "train.epochs=3")
    assert read("run/model.h5")["progress/steps"] == 39 and not Path("run/best.h5").exists()


def test_the_report_compares_runs_task_by_task(sd, truth, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(ROOT / "apps/report")
    from sparsedist_report import load
    from sparsedist_report.page import render

    sd.train()
    sd.train(*STARS_ALONE, "metrics=null", out="alone")
    run, stored = load("run"), read("run/results.h5")
    assert list(run.tasks) == list(COLUMNS)
    assert list(run.tasks["=a/share"]["auc"]) == list(stored["tasks/=a%2Fshare/auc"])
    page = render([run, load("alone")])
    for caption in ("stars: RMSE", "clicked: GAUC", "stars: Calibration curve", "AUC by shop"):
        assert f'alt="{caption}"' in page
    assert f">{run.tasks['stars']['rmse'][run.model_step]:.4g}<" in page
    assert "&lt;b&gt;south" in page and "<b>" not in page
