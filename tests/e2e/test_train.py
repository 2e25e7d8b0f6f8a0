"""Training from a job file to its results."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import ENVIRONMENT, ROOT, as_flags, assert_same_model, checkpoint, read, write_clicks


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_results_hold_every_documented_path(sd, ranks):
    done = sd.train("train.epochs=2", ranks=ranks)
    assert "step 20/20" in done.stdout and "\033" not in done.stdout
    results = read("run/results.h5")
    assert (results["@format"], results["@format_version"]) == ("sparsedist-results", 1)
    assert (results["@status"], results["@model"]) == ("done", "dlrm")
    assert results["@world_size"] == ranks and results["@model_bytes"] > 2 * 50 * 4 * 4
    assert all(
        results[f"@{name}"] for name in ("backend", "transport", "start_time", "mpi_version")
    )
    assert yaml.safe_load(results["job"])["tables"]["user"]["dim"] == 4

    assert list(results["steps/samples"]) == [16] * 20
    assert results["steps/seconds"].shape == (20,) and np.all(results["steps/seconds"] > 0)
    assert list(results["eval/step"]) == [10, 20] and list(results["eval/samples"]) == [40, 40]
    for metric in ("auc", "logloss", "ne", "calibration"):
        assert np.all(results[f"eval/{metric}"] > 0)

    for name in ("host", "device", "peak_memory_bytes", "exposed_seconds/input_data_dist"):
        assert results[f"ranks/{name}"].shape == (ranks,)
    assert results["ranks/samples"].sum() == 320
    assert results["ranks/step_seconds"].shape == (ranks, 20)
    pooled = results["ranks/samples"] @ results["ranks/loss"] / 320
    np.testing.assert_allclose(pooled, results["steps/loss"], 1e-5)
    assert np.all(results["ranks/phase_seconds/dense_forward"] > 0)
    sent = sum(value.sum() for name, value in results.items() if "bytes_sent" in name)
    assert (sent > 0) == (ranks > 1)

    assert set(results["plan/table"]) == {b"user", b"tags"}
    assert np.all(results["plan/bytes"] >= 4 * results["plan/rows"] * results["plan/columns"])
    assert set(results["events/rank"][results["events/name"] == b"save"]) == set(range(ranks))
    assert all(json.loads(fields)["seconds"] >= 0 for fields in results["events/fields"])

    model = read("run/model.h5")
    assert model["tables/user/weights"].shape == (50, 4)
    assert model["dense/bottom.0.weight"].shape == (8, 1)


def test_the_example_learns(sd):
    sd.train(job=ROOT / "jobs/example.yaml", ranks=2)
    assert read("run/results.h5")["eval/auc"][-1] > 0.75


def test_the_job_as_run_repeats_the_run(sd):
    sd.run("train", "job.yaml")
    Path("elsewhere").mkdir()
    Path("elsewhere/again.yaml").write_bytes(read("runs/job/results.h5")["job"])
    sd.train(job="elsewhere/again.yaml")
    assert_same_model("runs/job/model.h5", "run/model.h5")


@pytest.mark.parametrize("second", [48, 0])
def test_files_of_unequal_length_count_each_sample_once(sd, second):
    write_clicks("a.csv", 80)
    write_clicks("b.csv", second)
    done = sd.train("data.train=[a.csv, b.csv]", "data.holdout=0", ranks=2)
    assert read("run/results.h5")["ranks/samples"].sum() == 80 + second
    assert ("warning" in done.stderr) == (second == 0)


def test_a_last_batch_of_one_sample_on_three_ranks(sd):
    write_clicks("clicks.csv", 17)
    settings = ["train.batch=8", "data.holdout=0", "data.eval=other.csv"]
    write_clicks("other.csv", 17, seed=1)
    sd.train(*settings, ranks=3)
    results = read("run/results.h5")
    assert list(results["steps/samples"]) == [8, 8, 1] and list(results["eval/samples"]) == [17]
    last = results["ranks/loss"][:, -1]
    assert last[~np.isnan(last)] == pytest.approx([results["steps/loss"][-1]])
    sd.train(*settings, out="alone")
    assert_same_model("run/model.h5", "alone/model.h5", 1e-4)


def test_one_class_leaves_auc_undefined_with_a_warning(sd):
    done = sd.train("data.label.at_least=5", ranks=2)
    assert "AUC is undefined" in done.stderr
    assert np.isnan(read("run/results.h5")["eval/auc"][0])


def test_a_one_row_table_is_saved_from_four_ranks(sd):
    sd.train("tables.tags.rows=1", "embedding.sharding=row_wise", ranks=4)
    assert read("run/model.h5")["tables/tags/weights"].shape == (1, 4)


def test_evaluation_follows_its_cadence_and_changes_nothing(sd):
    sd.train("train.eval_every=4", "train.eval_samples=7", ranks=2)
    results = read("run/results.h5")
    assert list(results["eval/step"]) == [4, 8, 10] and list(results["eval/samples"]) == [7, 7, 40]
    sd.train(out="plain", ranks=2)
    assert_same_model(checkpoint(), checkpoint("plain"))


def test_patience_stops_and_keeps_the_best_model(sd):
    settings = ["train.epochs=500", "train.patience=2"]
    sd.train(*settings, ranks=2)
    results = read("run/results.h5")
    assert results["@status"] == "done"
    assert results["eval/logloss"].argmin() == len(results["eval/logloss"]) - 3
    assert read("run/best.h5")["progress/steps"] == results["eval/step"][-3]
    assert_same_model("run/best.h5", "run/model.h5")
    assert "already done" in sd.resume(*settings).stdout


def test_zero_steps_save_the_initial_model_and_at_end_saves_none(sd):
    sd.train("train.steps=0")
    assert read("run/model.h5")["progress/steps"] == 0
    sd.train("checkpoint.at_end=false", flags=["--overwrite"])
    assert not Path("run/model.h5").exists()


def test_odd_names_stay_text(sd):
    out = "a: b [1]/" + "/".join(["long" * 20] * 4)
    sd.train("tables={'../x%': {columns: user}, '.': {columns: tags}}", out=out, ranks=2)
    assert {"tables/..%2Fx%25/weights", "tables/%2E/weights"} <= read(f"{out}/model.h5").keys()
    sd.run("eval", f"{out}/model.h5")


def test_a_terminal_gets_a_progress_bar(sd):
    screen, terminal = pty.openpty()
    command = sd.command(["train", "job.yaml", "--set", "train.epochs=1e8"], 1)
    sd.started.append(subprocess.Popen(command, env=ENVIRONMENT, stdout=terminal))
    os.close(terminal)
    shown = b""
    while b"samples/s" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"\r\033[K[" in shown


def test_a_log_gets_no_bar_through_mpirun_and_a_wrapper(sd):
    *launcher, program = sd.command([], 2)
    wrapper = ["sh", "-c", '"$@"; exit $?', "sh"]
    endless = as_flags(["train.epochs=1e8", "train.eval_every=1e9", "train.time_limit=2s"])
    command = [*launcher, *wrapper, program, "train", "job.yaml", *endless]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, timeout=120, check=False)
    assert b"stopped after" in done.stdout and b"\033" not in done.stdout


def test_the_trace_has_a_track_for_each_rank_and_lane(sd):
    sd.train("pipeline.trace=true", ranks=2)
    events = json.loads(Path("run/trace.json").read_text())["traceEvents"]
    tracks = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert {rank for rank, _ in tracks} == {0, 1} and len(set(tracks.values())) > 1
    slices = [event for event in events if event["ph"] == "X"]
    assert {"dense_forward", "input_data_dist"} <= {event["name"] for event in slices}
    ends = dict.fromkeys(tracks, -np.inf)
    for event in slices:
        track = event["pid"], event["tid"]
        assert event["ts"] >= ends[track] - 0.01
        ends[track] = event["ts"] + event["dur"]
    starts, finishes = ({e["id"] for e in events if e["ph"] == part} for part in "sf")
    assert starts == finishes and len(starts) == 2 * 10


def test_events_go_to_the_chosen_sinks_and_a_failing_one_warns_once(sd):
    Path("run/events.1.jsonl").mkdir(parents=True)
    done = sd.train("events.sinks=[console, jsonl]", ranks=2)
    assert done.stderr.count("drops an event sink") == 1 and "event save" in done.stdout
    events = [json.loads(line) for line in Path("run/events.0.jsonl").read_text().splitlines()]
    assert (events[-1]["name"], events[-1]["step"]) == ("save", 10)
    assert len(read("run/results.h5")["events/name"]) == 0
