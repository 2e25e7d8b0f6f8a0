"""The public C++ interface, through tests/release/library_user.cpp, against the program."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import ENVIRONMENT, assert_same_model, only_message, read
from event_log import write_log

EVERYTHING = """model={type: custom, graph: {
  users: {op: ids, table: user},
  all_tags: {op: ids, table: tags},
  tags: {op: truncate, in: all_tags, length: 2},
  price: {op: dense, columns: [price]},
  pairs: {op: cross_ids, in: [users, tags]},
  folded: {op: fold, in: pairs, modulus: 7},
  a: {op: lookup, table: user, in: folded, pooling: mean},
  places: {op: position_weights, length: 2},
  b: {op: lookup, table: tags, in: tags, weights: places, pooling: sum},
  band: {op: bucketize, in: price, boundaries: [-0.3, 0.1]},
  c: {op: lookup, table: user, in: band},
  added: {op: sum, in: [b, c]},
  cross: {op: cross, in: [a, added], rank: 2},
  norm: {op: layer_norm, in: cross},
  tanh: {op: tanh, in: norm},
  sigmoid: {op: sigmoid, in: b},
  e: {op: product, in: [tanh, sigmoid]},
  f: {op: slice, in: e, from: 1, width: 3},
  fm: {op: fm, in: [a, b, c]},
  joined: {op: concat, in: [f, fm]},
  logit: {op: linear, in: joined, width: 1}}}"""


HEADS = """model={type: custom, graph: {
  ramps: {op: ramps, bins: 3},
  price: {op: dense},
  band: {op: bucketize, in: price, boundaries: [-0.3, 0.1]},
  gates: {op: linear, in: ramps, width: 2},
  users: {op: ids, table: user},
  a: {op: lookup, table: user, in: users},
  b: {op: lookup, table: tags, in: band},
  mixed: {op: mix, in: [a, b], gates: gates},
  norm: {op: batch_norm, in: mixed},
  prediction: {op: linear, in: norm, width: 1},
  who: {op: linear, in: norm, width: 20},
  cost: {op: linear, in: norm, width: 1}}}"""


def use(*arguments, ranks=1, status=0):
    launcher = [os.environ["MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    command = ["timeout", "120", *launcher, os.environ["LIBRARY_USER"], *arguments]
    done = subprocess.run(
        command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def printed(done, word):
    lines = [line.partition(" ") for line in done.stdout.splitlines()]
    return [rest for first, _, rest in lines if first == word]


def numbers(done, word):
    return [float(text) for text in printed(done, word)]


def test_a_traced_dlrm_has_the_bits_of_the_built_in_one(sd):
    sd.train("model.dropout=0.25", ranks=3)
    results = read("run/results.h5")
    done = use("dlrm", "model=", ranks=3)  # a job needs no model of its own
    assert numbers(done, "loss") == list(results["steps/loss"])
    assert numbers(done, "logloss") == list(results["eval/logloss"])
    assert numbers(done, "samples") == list(results["ranks/samples"])
    assert_same_model("saved/model.h5", "run/model.h5")


def test_a_later_pipeline_with_any_tables_writes_the_results_of_train(sd):
    tables = "tables.user={rows: 12, collision_free: true, tail: {rows: 5, dim: 2}, store: disk}"
    sd.train("model.dropout=0.25", tables, ranks=2)
    use("in_turn", tables, ranks=2)
    found, expected = read("saved/results.h5"), read("run/results.h5")
    assert {name for name in expected if not name.startswith("@best")} <= set(found)
    for name in ("steps/loss", "ranks/samples", "ranks/loss", "plan/rows", "@status"):
        np.testing.assert_array_equal(found[name], expected[name])
    assert list(found["eval/step"]) == [4, 10] and found["eval/auc"][-1] == expected["eval/auc"][-1]
    assert "AUC" in sd.run("show", "saved/results.h5").stdout


def test_every_operation_is_the_job_files_and_the_program_reads_the_saved_model(sd):
    sd.train(EVERYTHING)
    done = use("everything", ranks=2)
    assert numbers(done, "loss") == pytest.approx(read("run/results.h5")["steps/loss"], rel=1e-5)
    for run in ("run", "saved"):
        sd.run("predict", f"{run}/model.h5", "clicks.csv", "--out", f"{run}.h5")
    expected = read("run.h5")["prediction"]
    assert expected.std() > 0.01
    np.testing.assert_allclose(read("saved.h5")["prediction"], expected, rtol=1e-4)

    again = use("everything", "train.init_from=saved/model.h5", "train.steps=0")
    assert numbers(again, "logloss") == pytest.approx(numbers(done, "logloss"), rel=1e-5)
    assert "another model" in only_message(use("dlrm", "train.init_from=run/model.h5", status=2))


def test_a_function_gives_every_task_its_output_and_gets_its_metrics(sd):
    header, *rows = Path("clicks.csv").read_text().splitlines()
    rows = [f"{row},{place % 20},{place % 7}" for place, row in enumerate(rows)]
    Path("clicks.csv").write_text("\n".join([f"{header},who,cost", *rows]))
    tasks = "tasks={who: {type: multiclass}, cost: {type: regression}}"
    settings = [tasks, "data.dense.price=quantile"]
    sd.train(*settings, HEADS, f"tasks.who.classes={list(range(20))}")
    results = read("run/results.h5")
    paths = ["eval/loss", "eval/auc", "tasks/prediction/accuracy"]
    expected = [results[path][0] for path in (*paths, "tasks/who/logloss", "tasks/cost/rmse")]
    assert numbers(use("tasks", *settings, ranks=2), "metric") == pytest.approx(expected, rel=1e-3)


def test_a_function_can_be_a_sequence_model(sd):
    write_log()
    settings = ["tasks.film.every_place=true", "model.blocks=1", "train.epochs=1"]
    sd.train(*settings, "model.type=sasrec")
    results = read("run/results.h5")
    expected = [results[f"tasks/film/{name}"][-1] for name in ("ndcg@3", "popular_hit@3")]
    assert numbers(use("ranking", *settings, ranks=2), "metric") == pytest.approx(expected, 0.02)
    sd.run("recommend", "saved/model.h5", "events.csv", "--out", "best.csv")


def test_the_program_resumes_a_model_saved_half_way(sd):
    done = use("job")
    assert "resuming after step 5" in sd.resume(out="half").stdout
    assert numbers(done, "loss") == list(read("half/results.h5")["steps/loss"])
    assert_same_model("half/model.h5", "saved/model.h5")


def test_values_and_errors_come_back():
    done = use("gather", ranks=3)
    assert printed(done, "greeting") == ["a 0", "aa 1", "aaa 2"]
    assert printed(done, "caught") == ["from 1"] * 3


def test_mistakes_can_be_caught_and_name_their_cause(sd):
    causes = [
        "'wide' gives 2 values",
        "a value of another model",
        "two layers are named 'a'",
        "node 'a': linear needs a vector",
        "sum needs inputs",
        "batch",
        "nothing to evaluate on",
        "within on_step",
        "one Pipeline at a time",
        "launch can be called once",
    ]
    for cause, message in zip(causes, printed(use("mistakes"), "caught"), strict=True):
        assert cause in message


def test_one_ranks_exception_ends_the_job(sd):
    message = only_message(use("fail", ranks=3, status=1))
    assert "rank 1" in message and "the user's own" in message
