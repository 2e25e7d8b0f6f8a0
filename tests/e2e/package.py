"""The Python package, against the command line."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import event_log
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import sample_frames
from conftest import ROOT, descendants, only_message, read, state

import sparsedist
from sparsedist import ops


def assert_same_weights(a, b):
    a, b = state(a), state(b)
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_array_equal(a[name], b[name], name)


def test_a_frame_gives_the_job_the_model_and_the_predictions_of_its_file(sd):
    frame = sample_frames.clicks().drop(columns=["kind", "spent", "words"])
    frame.index = frame.index * 3 + 1
    frame.to_csv("all.csv", index=False)
    printed = sd.run("init", "all.csv", "--label=clicked", "--ids=shop").stdout
    Path("job.yaml").write_text(printed)
    sd.train(out="theirs", ranks=2)
    sd.run("predict", "theirs/model.h5", "all.csv", "--out", "theirs.h5", ranks=2)

    job = sparsedist.init(frame, label="clicked")
    assert {"user", "shop"} <= set(job["tables"]) and "train" not in job["data"]
    run = sparsedist.train(job, data=frame, out="my [run]", ranks=2)
    assert_same_weights("my [run]/model.h5", "theirs/model.h5")
    assert list(run.evaluations["auc"]) == list(read("theirs/results.h5")["eval/auc"])
    for data in (frame, "all.csv", [Path("all.csv")]):
        found = run.model.predict(data, ranks=2)
        assert list(found["prediction"]) == list(read("theirs.h5")["prediction"])
    assert run.model.predict(frame).index.equals(frame.index)
    assert run.model.evaluate().loc["prediction", "auc"] in list(run.evaluations["auc"])
    assert sparsedist.init("all.csv", label="clicked", ids="shop")["tables"] == job["tables"]


def test_lists_and_types_mean_what_their_text_does(sd):
    text = sample_frames.clicks()
    typed = text.assign(
        tags=[np.array(tags.split("|") if tags else []) for tags in text["tags"]],
        words=[[word for word in words.split("|") if word] for words in text["words"]],
        taste=[np.array(taste.split(), np.float32) for taste in text["taste"]],
        price=text["price"].astype(np.float32),
        city=text["city"].astype("category"),
        day=text["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    )
    job = sample_frames.job()
    job["tables"]["user"]["collision_free"] = True
    sparsedist.train(job, text, "text")
    model = sparsedist.train(job, typed, "typed").model
    assert_same_weights("text/model.h5", "typed/model.h5")
    users = text["user"].dropna().unique()
    assert set(users) <= set(read("typed/model.h5")["tables/user/keys"].tolist())
    assert model.predict(typed).equals(model.predict(text))

    vectors = model.vectors("user", [int(users[0]), None, int(users[0]) + 1, int(users[1])])
    assert list(vectors.abs().sum(axis=1) > 0) == [True, False, False, True]
    Path("ids.txt").write_text("a,b\nZoë\n")
    sd.run("vectors", "typed/model.h5", "city", "ids.txt", "--out", "vectors.h5")
    assert (model.vectors("city", ["a,b", "Zoë"]).to_numpy() == read("vectors.h5")["vectors"]).all()


def test_a_list_among_the_columns_changes_nothing_about_the_others(sd, capsys):
    turn = np.arange(300) % 6
    frame = pd.DataFrame({"y": turn % 2, "Share": pd.array(turn / 10, "Float32")})
    frame["at"] = pd.date_range("2020", periods=6, freq="250ms")[turn]
    job = sparsedist.init(frame, label="y", ids=["Share", "at"])
    model = sparsedist.train(job, frame).model
    expected = model.predict(frame)
    assert model.predict(frame[:1]).equals(expected[:1])
    odd = frame.assign(nested=[[[1], {"a": [2]}]] * 300, raw=b"\xff")
    assert model.predict(odd.rename(columns={"Share": "share"})).equals(expected)
    assert "never saw" not in capsys.readouterr().err
    assert model.vectors("Share", frame["Share"]).abs().sum(axis=1).min() > 0
    with pytest.raises(sparsedist.InputError, match="there is no column 'at'"):
        model.predict(odd.drop(columns="at"))
    model.predict(frame.assign(at="never"))
    assert "300 id(s) that training never saw" in capsys.readouterr().err


def test_init_reads_a_dictionary_as_weights(sd):
    shares = np.random.default_rng(0).random(2000)
    frame = pd.DataFrame({"x": [{"a": one, "b": 1 - one} for one in shares], "y": shares > 0.5})
    run = sparsedist.train(sparsedist.init(frame, label="y"), frame)
    assert run.evaluations["auc"].max() > 0.95


def test_a_frame_leaves_the_reading_of_the_jobs_files_alone(sd):
    frame = pd.read_csv("clicks.csv")
    frame[:99].to_csv("test.tsv", sep="\t", index=False)
    job = sparsedist.jobs.from_yaml(Path("job.yaml").read_text())
    job["data"] |= {"eval": "test.tsv", "holdout": None}
    model = sparsedist.train(job, frame).model
    assert np.array_equal(model.predict("test.tsv"), model.predict(frame[:99]))
    job["data"]["encoding"] = "cp1252"
    with pytest.raises(sparsedist.InputError, match="data.encoding: cp1252"):
        sparsedist.train(job, frame, "other")


def test_a_model_that_trails_the_popular_items_says_so(sd):
    log = event_log.write_log()
    log.loc[log.groupby("viewer")["when"].idxmax(), "film"] = "what all see last"
    log.loc[::5, "film"] = "what all see last"
    settings = {"train.steps": 1, "metrics.keep_seen": True}
    with pytest.warns(UserWarning, match="popular items did better"):
        sparsedist.train("job.yaml", log, settings=settings)


def test_recommendations_are_the_commands_in_the_frames_types(sd):
    log = event_log.write_log()
    log["viewer"] = log["viewer"].str[1:].astype(np.uint64) + np.uint64(sample_frames.BIG)
    log["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(log["when"], "s")
    job = sparsedist.init(log, user="viewer", item="film", time="when")
    run = sparsedist.train(job, log, settings={"train.steps": 5})
    best = run.model.recommend(log, k=3, ranks=2)
    log.to_csv("log.csv", index=False)
    sd.run("recommend", "run/model.h5", "log.csv", "--k=3", "--out=best.h5", ranks=2)
    expected = read("best.h5")
    assert best["user"].dtype == np.uint64 and set(best["user"]) == set(log["viewer"])
    assert [item.encode() for item in best["item"]] == list(expected["item"])
    assert list(best["score"]) == list(expected["score"])


def test_a_function_is_the_graph_that_it_spells(sd):
    def dlrm(inputs):
        bottom = ops.linear("bottom.0", inputs.dense(), 8, "relu")
        bottom = ops.linear("bottom.1", bottom, 4, "relu")
        ops.linear("unused", bottom, 3)
        joined = ops.concat([bottom, ops.dot([bottom, *inputs.vectors()])])
        return ops.linear("top.1", ops.linear("top.0", joined, 8, "relu"), 1)

    def two_tasks(inputs):
        user, tags = inputs.vectors()
        both = ops.op("layer_norm", user * tags + user, name="norm")
        return {"prediction": both[1:2], "cost": ops.linear("cost", both, 1)}

    sd.train(out="built in")
    job = sparsedist.jobs.from_yaml(Path("job.yaml").read_text())
    sparsedist.train(job | {"model": dlrm})
    assert_same_weights("run/model.h5", "built in/model.h5")

    job["tasks"] = {"cost": {"column": "paid", "type": "regression"}}
    frame = pd.read_csv("clicks.csv").assign(paid=lambda rows: rows["user"] * 2.0)
    run = sparsedist.train(job | {"model": two_tasks}, frame, "two")
    assert list(run.model.predict(frame)) == list(run.tasks) == ["prediction", "cost"]
    with pytest.raises(sparsedist.InputError, match="two layers are named 'a'"):
        twice = ops.linear("a", ops.linear("a", ops.op("dense"), 1), 1)
        sparsedist.train(job | {"model": lambda _: twice})


@pytest.mark.parametrize("ranks", [1, 2])
def test_errors_have_the_programs_words_and_cost_no_earlier_run(sd, ranks):
    frame = pd.read_csv("clicks.csv")
    with pytest.raises(sparsedist.InputError) as raised:
        sparsedist.train("job.yaml", frame, ranks=ranks, settings={"train.bach": 1})
    assert only_message(sd.train("train.bach=1", status=2)).endswith(f": {raised.value}")
    with pytest.raises(sparsedist.InputError, match="^frame.csv:4: column 'price': 'cheap' is not"):
        sparsedist.train("job.yaml", frame.assign(price=[1, 2, "cheap", 4] * 50), ranks=ranks)
    with pytest.raises(sparsedist.SparsedistError, match="not finite"):
        sparsedist.train("job.yaml", out="wild", settings={"optimizer.dense.lr": 1e30})

    model = sparsedist.train("job.yaml", frame).model
    with pytest.raises(sparsedist.InputError, match="holds an earlier run"):
        sparsedist.train("job.yaml", frame[:100], ranks=ranks)
    assert model.evaluate().loc["prediction", "samples"] == 40
    with pytest.raises(sparsedist.InputError, match="nothing.h5"):
        sparsedist.load_model("nothing.h5")
    with pytest.warns(UserWarning, match="model.cross has no effect"):
        sparsedist.train("job.yaml", out="warned", settings={"model.cross.rank": 2})


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_a_terminal_gets_a_bar_and_ctrl_c_saves_and_ends_every_rank(sd):
    # A shell's background job starts with the signal ignored.
    script = "import signal, sparsedist; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "sparsedist.train('job.yaml', ranks=2, settings=%r)"
    settings = {"train.epochs": 10**8, "train.eval_every": 10**9}
    screen, terminal = pty.openpty()
    python = subprocess.Popen([sys.executable, "-c", script % settings], stdout=terminal)
    os.close(terminal)
    sd.started.append(python)
    shown = b""
    while shown.count(b"\r[") < 2:
        shown += os.read(screen, 1000)
    ranks = descendants(python.pid)
    python.send_signal(signal.SIGINT)
    assert python.wait(60) == -signal.SIGINT and len(ranks) >= 3
    assert not any(map(is_running, ranks))
    assert read("run/results.h5")["@status"] == "stopped" and Path("run/model.h5").exists()


def test_the_ranks_end_when_python_is_killed(sd):
    script = "from sparsedist import *; train('job.yaml', ranks=2, settings={'train.epochs': 1e8})"
    python = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
    next(line for line in python.stdout if line.startswith("training"))
    ranks = descendants(python.pid)
    python.kill()
    python.wait()

    deadline = time.monotonic() + 60
    while any(map(is_running, ranks)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_example_notebook_runs_with_its_plots(tmp_path):
    notebook = nbformat.read(ROOT / "docs/example.ipynb", 4)
    resources = {"metadata": {"path": tmp_path}}
    nbclient.NotebookClient(notebook, timeout=300, resources=resources).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 2
    assert any("evaluation after step" in output.get("text", "") for output in outputs)
