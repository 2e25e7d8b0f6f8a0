"""The whole program, over the test double of NCCL and CUDA, gives the CPU build's results."""

import os
from contextlib import contextmanager

import conftest
import numpy as np
import pytest
from conftest import assert_same_model, only_message, read


@contextmanager
def on_double():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conftest, "PROGRAM", os.environ["SPARSEDIST_ON_DOUBLE"])
        patch.setitem(conftest.ENVIRONMENT, "DOUBLE_EAGER", "1")
        yield


@pytest.mark.parametrize(
    ("ranks", "transport", "sharding", "schedule"),
    [
        (1, "nccl", "table_wise", "sparse_dist"),
        (2, "nccl", "data_parallel", "base"),
        (3, "nccl", "row_wise", "sparse_dist"),
        (3, "nccl", "table_wise", "fused"),
        (3, "nccl", "table_row_wise", "sparse_dist"),
        (2, "mpi", "row_wise", "sparse_dist"),
    ],
)
def test_a_resumed_run_matches_the_cpu(sd, ranks, transport, sharding, schedule):
    settings = [f"embedding.sharding={sharding}", f"pipeline.schedule={schedule}", "train.batch=53"]
    sd.train(*settings, out="cpu")
    with on_double():
        sd.train(*settings, "train.steps=2", ranks=ranks, SPARSEDIST_TRANSPORT=transport)
        sd.resume(*settings, ranks=ranks, SPARSEDIST_TRANSPORT=transport)

    results, expected = read("run/results.h5"), read("cpu/results.h5")
    assert (results["@backend"], results["@transport"]) == ("cuda", transport)
    np.testing.assert_allclose(results["steps/loss"], expected["steps/loss"], atol=1e-5)
    assert results["eval/logloss"][-1] == pytest.approx(expected["eval/logloss"][-1], abs=1e-5)
    assert_same_model("run/model.h5", "cpu/model.h5", tolerance=1e-3)


def test_an_asynchronous_error_ends_training_with_one_message(sd):
    with on_double():
        message = only_message(sd.train(ranks=3, status=1, DOUBLE_NCCL_FAILS="1"))
    assert "rank 1" in message and "the link went down" in message
    assert read("run/results.h5")["@status"] == "failed"


@pytest.mark.parametrize(
    "settings",
    [
        ["model.type=dcnv2", "model.cross={layers: 1, rank: 2}", "optimizer.clip_norm=0.1"],
        ["model.type=deepfm", "model.dropout=0.2", "optimizer.tables.type=adam"],
        ["train.precision=bf16", "pipeline={schedule: semi_sync, stale_after: 1, trace: true}"],
        ["tables.user.prune={keep_rows: 8, every: 2}"],
    ],
    ids=["dcnv2", "deepfm", "bf16", "pruning"],
)
def test_other_models_train_prune_and_predict_as_on_the_cpu(sd, settings):
    def predictions(out):
        sd.train(*settings, "train.batch=40", out=out, ranks=2)
        sd.run("prune", f"{out}/model.h5", "--keep=0.5", "--quantize=int8", f"--out={out}/small.h5")
        sd.run("predict", f"{out}/small.h5", "clicks.csv", f"--out={out}/scores.h5")
        return read(f"{out}/scores.h5")["prediction"]

    expected = predictions("cpu")
    with on_double():
        np.testing.assert_allclose(predictions("run"), expected, atol=0.01)
