"""A run that is stopped, killed or moved ends as an unbroken one does."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import (
    ROOT,
    STEPS_PER_EPOCH,
    assert_same_model,
    checkpoint,
    children,
    only_message,
    read,
    snapshot,
    wait_for_training,
    wait_until,
    write_clicks,
)

ADAM = ["optimizer.dense.type=adam", "optimizer.tables.type=adam", "optimizer.warmup_steps=5"]


def assert_ends_as_unbroken(sd, *settings, ranks):
    """Takes `run` a few steps further, and compares it with one launch of that length."""
    length = ["train.epochs=1e8", f"train.steps={read(checkpoint())['progress/steps'] + 3}"]
    sd.resume(*settings, *length, ranks=ranks)
    sd.train(*settings, *length, out="unbroken", ranks=ranks)
    assert_same_model(checkpoint(), checkpoint("unbroken"))
    resumed, unbroken = read("run/results.h5"), read("unbroken/results.h5")
    for path in ("steps/loss", "eval/step", "eval/auc"):
        np.testing.assert_array_equal(resumed[path], unbroken[path])


@pytest.mark.parametrize("schedule", ["base", "sparse_dist", "fused"])
def test_resuming_gives_the_same_bits(sd, schedule):
    settings = [*ADAM, f"pipeline.schedule={schedule}", "train.epochs=2", "model.dropout=0.2"]
    sd.train(*settings, out="unbroken", ranks=2)
    for steps in (3, STEPS_PER_EPOCH, "null"):
        sd.resume(*settings, f"train.steps={steps}", ranks=2)
    assert_same_model(checkpoint(), checkpoint("unbroken"))
    results = read("run/results.h5")
    np.testing.assert_array_equal(results["steps/loss"], read("unbroken/results.h5")["steps/loss"])
    assert b'"saved_plan":true' in results["events/fields"][results["events/name"] == b"setup"][-1]


def test_replicated_on_two_ranks_resumes_row_wise_on_three(sd):
    sd.train(*ADAM, out="unbroken")
    sd.train(*ADAM, "embedding.sharding=data_parallel", "train.steps=4", ranks=2)
    sd.resume(*ADAM, "embedding.sharding=row_wise", ranks=3)
    assert set(read("run/results.h5")["plan/sharding"]) == {b"row_wise"}
    assert_same_model(checkpoint(), checkpoint("unbroken"), 1e-4)


def test_missing_optimiser_state_is_an_error(sd):
    sd.train(*ADAM, "train.steps=4")
    with h5py.File("run/model.h5", "r+") as file:
        name = next(name for name in file["tables/user"] if name != "weights")
        del file["tables/user"][name]
    assert f"/tables/user/{name} is missing" in only_message(sd.resume(*ADAM, status=2))


def test_resuming_refuses_another_model_or_data_set(sd):
    sd.train("train.steps=4")
    before = snapshot()
    assert "already done" in sd.resume("train.steps=3").stdout
    assert "tables.tags.rows is 9, but 50" in only_message(
        sd.resume("tables.tags.rows=9", status=2)
    )
    write_clicks("other.csv", seed=1)
    assert "data.train" in only_message(sd.resume("data.train=other.csv", ranks=2, status=2))
    assert snapshot() == before

    shutil.move("clicks.csv", "moved.csv")
    sd.resume("data.train=moved.csv", "optimizer.dense.lr=0.01", "pipeline.schedule=base")
    assert len(read("run/results.h5")["steps/loss"]) == STEPS_PER_EPOCH


def test_a_finished_model_without_results_gets_them(sd):
    sd.train()
    Path("run/results.h5").unlink()
    sd.resume()
    results = read("run/results.h5")
    assert results["@status"] == "done" and list(results["eval/step"]) == [STEPS_PER_EPOCH]


def test_init_from_carries_weights_state_and_statistics_to_new_data(sd):
    sd.train(*ADAM, out="monday")
    write_clicks("clicks.csv", seed=1)
    start = [*ADAM, "train.init_from=monday/model.h5"]
    sd.train(*start, "train.steps=0", ranks=2)
    monday, tuesday = read("monday/model.h5"), read("run/model.h5")
    for path in monday:
        if path.startswith(("tables/", "dense", "data/dense/", "progress/updates")):
            np.testing.assert_array_equal(monday[path], tuesday[path])
    assert tuesday["progress/steps"] == 0 and len(tuesday["steps/loss"]) == 0
    refused = sd.train(*start, "tables.user.ids=hash", out="other", status=2)
    assert "tables.user.ids" in only_message(refused)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_to_one_rank_saves_and_stops(sd, number):
    job = sd.start(ranks=2)
    wait_for_training(job)
    os.kill(children(job)[1], number)
    assert job.wait(120) == 75
    assert read("run/results.h5")["@status"] == "stopped"
    assert_ends_as_unbroken(sd, ranks=2)


def test_the_time_limit_saves_and_stops(sd):
    sd.train("train.epochs=1e8", "train.time_limit=0.1s", ranks=2, status=75)
    assert_ends_as_unbroken(sd, ranks=2)
    sd.resume("train.epochs=1e8", status=75, SLURM_JOB_END_TIME=str(int(time.time())))


def test_a_timed_checkpoint_refreshes_the_results(sd):
    job = sd.start("checkpoint.every=0.05s", ranks=2)
    wait_for_training(job)
    wait_until(lambda: len(read("run/results.h5")["steps/loss"]) > 0, job)
    assert read("run/results.h5")["@status"] == "running"
    assert read("run/model.h5")["progress/steps"] > 0


def test_a_few_kills_at_random_moments_change_nothing(tmp_path):
    soak = [sys.executable, ROOT / "tests/e2e/soak.py", "--kills", "24", "--folder", tmp_path]
    subprocess.run(soak, check=True)
