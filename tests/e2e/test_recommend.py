"""From a log of events to each user's best items."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, checkpoint, only_message, read, state
from event_log import FILMS, split_off_last, write_log

SCRIPT = ROOT / "tests/benchmarks/score_recommendations.py"
SIDES = ["tables={film: {}, viewer: {}, genre: {dim: 4}, country: {}}"]


def recommend(sd, data="events.csv", *flags, model="run/model.h5", **options):
    sd.run("recommend", model, data, "--out", "best.csv", *flags, **options)
    best = pd.read_csv("best.csv", dtype={"user": str, "item": str})
    return best.replace({"item": {"'=1+1": "=1+1"}})


def lists(best):
    return best.groupby("user", sort=False)["item"].agg(list).to_dict()


@pytest.mark.parametrize(("model", "ranks"), [("hstu", 1), ("sasrec", 3), ("two_tower", 2)])
def test_a_script_gets_the_reported_figures_from_the_csv(sd, model, ranks):
    past, last = split_off_last(write_log())
    sd.train(f"model.type={model}", *(SIDES if model == "two_tower" else []), ranks=ranks)
    results = read("run/results.h5")
    row = list(results["eval/step"]).index(results["@best_step"])
    reported = {path.split("/")[2]: results[path][row] for path in results if "@" in path[1:]}
    assert reported["hit@3"] > (1.5 if model == "two_tower" else 3) * reported["popular_hit@3"]

    past.to_csv("past.csv", index=False)
    last.to_csv("last.csv", index=False)
    best = recommend(sd, "past.csv", ranks=4 - ranks)
    assert best.merge(past, left_on=["user", "item"], right_on=["viewer", "film"]).empty
    assert best.groupby("user")["score"].is_monotonic_decreasing.all()
    score = [sys.executable, SCRIPT, "best.csv", "last.csv", "viewer", "film", "3", "10"]
    for line in subprocess.check_output(score, text=True).splitlines():
        name, value = line.split()
        assert float(value) == pytest.approx(reported.pop(name), abs=1e-9)
    assert all(name.startswith("popular_") for name in reported)

    # The same holdout, as a file.
    sd.train(f"model.type={model}", "data.train=past.csv", "train.steps=0", out="other")
    sd.run("eval", "other/model.h5", "last.csv")
    popular = read("other/eval/results.h5")["tasks/film/popular_hit@10"]
    assert popular == pytest.approx(reported["popular_hit@10"], abs=0.03)


def test_strangers_short_histories_and_a_large_k(sd):
    past, _ = split_off_last(write_log())
    sd.train()
    Path("ask.csv").write_text(
        "viewer,film,when\nstranger,,\nv1,film 3,5\nodd,no such film,9\n007,007,1\n"
    )
    best = lists(recommend(sd, "ask.csv", "--k", 1000, ranks=2))
    assert list(best) == ["stranger", "v1", "odd", "007"]
    counts = past["film"].value_counts()
    assert sorted(best["stranger"]) == sorted(FILMS) and best["odd"] == best["stranger"]
    assert counts[best["stranger"]].is_monotonic_decreasing
    assert best["v1"][0] == "film 4" and sorted([*best["v1"], "film 3"]) == sorted(FILMS)
    assert set(best["007"][:2]) == set(FILMS[-2:])

    sd.run("recommend", "run/model.h5", "ask.csv", "--k=30", "--keep-seen", "--out=best.h5")
    stored = read("best.h5")
    assert sorted(item.decode() for item in stored["item"][30:60]) == sorted(FILMS)
    assert stored["rank"].tolist() == 4 * list(range(1, 31))
    assert "/score" in sd.run("show", "best.h5").stdout
    assert "hit@10" in sd.run("show", "run/model.h5").stdout


def test_predict_scores_a_row_from_its_earlier_events_alone(sd):
    log = write_log()
    sd.train("train.epochs=1")

    def scores(rows):
        rows.to_csv("rows.csv", index=False)
        sd.run("predict", "run/model.h5", "rows.csv", "--out", "scores.csv")
        return pd.read_csv("scores.csv")["film"].to_numpy()

    is_late = (log["when"] > 4000).to_numpy()
    before, after = scores(log), scores(log.assign(film=log["film"].mask(is_late, "film 0")))
    np.testing.assert_allclose(after[~is_late], before[~is_late], atol=1e-6)
    assert np.mean(after[is_late] != before[is_late]) > 0.9


def test_a_pruned_run_resumes_refits_and_shrinks(sd):
    write_log()
    settings = [*SIDES, "tables.film.prune={keep_rows: 200, every: 3}", "model.dropout=0.2"]
    settings += ["train.epochs=3", "tasks.film.negatives=[in_batch, 9]"]
    sd.train(*settings, out="whole", ranks=2)
    sd.train(*settings, "train.steps=5", ranks=2)
    sd.resume(*settings, ranks=2)
    np.testing.assert_equal(state(checkpoint("run")), state(checkpoint("whole")))

    sd.train(*settings, "train.refit=true", out="refit")
    counts = [read(f"refit/{name}.h5")["catalogue/counts"].sum() for name in ("trial", "model")]
    assert counts[1] - counts[0] == 89

    shrink = ["--keep=0.5", "--quantize=int8", "--eval", "--out=small.h5"]
    assert sd.run("prune", "run/model.h5", *shrink).stdout.count("ndcg@3") == 2
    small, full = recommend(sd, model="small.h5"), recommend(sd)
    np.testing.assert_allclose(small["score"], full["score"], atol=0.02)


def test_towers_without_layers_rank_through_a_small_cache_and_shrink(sd):
    write_log()
    settings = ["model.type=two_tower", "data.history=null", "tables={film: {}, viewer: {}}"]
    settings += ["embedding.collision_free=true", "tasks.film.negatives=4", "train.batch=8"]
    sd.train(*settings, "train.epochs=1", "embedding.store=host", "embedding.cache_rows=12")
    sd.run("prune", "run/model.h5", "--keep=1", "--out=small.h5")
    assert lists(recommend(sd)) == lists(recommend(sd, model="small.h5"))


def test_din_finds_the_event_that_matters(sd):
    random = np.random.default_rng(0)
    log = pd.DataFrame({"user": np.arange(12000) // 20, "item": random.integers(25, size=12000)})
    log["again"] = log.duplicated().astype(int)
    log.to_csv("events.csv", index=False)
    Path("job.yaml").write_text("""
data:
  train: events.csv
  events: {user: user, item: item}
  history: {earlier: {length: 20}}
  label: {column: again}
  holdout: 0.2
tables: {item: {rows: 25, dim: 8, ids: index}}
model: {type: din, attention: [16]}
optimizer: {dense: {type: adam, lr: 0.01}, tables: {type: adam, lr: 0.01}}
train: {batch: 128, epochs: 6}
""")
    sd.train(ranks=2)
    sd.train("model.attention=[]", out="mean")
    attended, mean = (read(f"{run}/results.h5")["eval/auc"].max() for run in ("run", "mean"))
    assert attended > max(0.95, mean + 0.03)


def test_mistakes_are_named_and_nothing_is_lost(sd):
    sd.train()
    refused = sd.run("recommend", "run/model.h5", "clicks.csv", "--out=best.csv", status=2)
    assert "no retrieval task" in only_message(refused)

    write_log()
    sd.train("train.steps=1", flags=["--overwrite"])
    before = Path("clicks.csv").read_text()
    for data, out, cause in [
        ("events.csv", "clicks.csv", "would replace"),
        ("clicks.csv", "best.csv", "viewer"),
    ]:
        refused = sd.run("recommend", "run/model.h5", data, "--out", out, ranks=2, status=2)
        assert cause in only_message(refused)
    assert Path("clicks.csv").read_text() == before and not Path("best.csv").exists()
