"""The whole program, through the GPU's own code on its doubles, gives the CPU build's results."""

import os
from contextlib import contextmanager

import conftest
import numpy as np
import pytest
from conftest import ROOT, assert_same_model, checkpoint, only_message, read
from event_log import write_log


@contextmanager
def on_double():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conftest, "PROGRAM", os.environ["SPARSEDIST_ON_DOUBLE"])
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
    assert_same_model(checkpoint("run"), checkpoint("cpu"), tolerance=1e-3)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_the_example_matches_the_cpu(sd, ranks):
    job, settings = ROOT / "jobs/example.yaml", ["data.synthetic.samples=20000"]
    sd.train(*settings, job=job, out="cpu")
    with on_double():
        sd.train(*settings, job=job, ranks=ranks)
    results, expected = read("run/results.h5"), read("cpu/results.h5")
    np.testing.assert_allclose(results["steps/loss"], expected["steps/loss"], atol=1e-4)
    assert results["eval/auc"][-1] == pytest.approx(expected["eval/auc"][-1], abs=1e-4)


def test_tasks_and_batch_norm_match_the_cpu(sd):
    settings = [
        "model={type: ple, top: [4, 1], experts: {layers: [4]}, batch_norm: true, wide: true}",
        "tasks={price: {type: regression}}",
        "data.dense={user: quantile}",
        "model.bins=4",
        "optimizer.dense={type: sgd, lr: 0.02}",
        "optimizer.tables={damping: 1, l2: 1}",
    ]
    sd.train(*settings, out="cpu")
    with on_double():
        sd.train(*settings, ranks=3, SPARSEDIST_TRANSPORT="nccl")
    results, expected = read("run/results.h5"), read("cpu/results.h5")
    np.testing.assert_allclose(results["steps/loss"], expected["steps/loss"], atol=1e-4)
    assert results["tasks/price/rmse"][-1] == pytest.approx(expected["tasks/price/rmse"][-1], 1e-4)


@pytest.mark.parametrize(("model", "ranks"), [("hstu", 3), ("sasrec", 1), ("two_tower", 2)])
def test_retrieval_matches_the_cpu(sd, model, ranks):
    def scores(out, **options):
        settings = [f"model.type={model}", "tasks.film.negatives=[in_batch, 9]", "train.steps=3"]
        settings += ["model.popularity=true", "model.shortcut=1"] if model == "hstu" else []
        sd.train(*settings, out=out, **options)
        sd.run("recommend", f"{out}/model.h5", "events.csv", f"--out={out}/best.h5", **options)
        return read(f"{out}/best.h5")["score"]

    write_log()
    expected = scores("cpu")
    with on_double():
        found = scores("run", ranks=ranks, SPARSEDIST_TRANSPORT="nccl", DOUBLE_NCCL_BLOCKS="1")
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_graphs_change_no_bit(sd):
    settings = ["model.dropout=0.2", "train.epochs=4"]
    with on_double():
        sd.train(*settings)
        sd.train(*settings, out="plain", SPARSEDIST_GRAPHS="0")
    assert_same_model("run/model.h5", "plain/model.h5")


@pytest.mark.parametrize(("ranks", "delayed"), [(2, 0), (2, 1), (3, 1)])
def test_predict_finishes_with_one_rank_delayed(sd, ranks, delayed):
    sd.train()
    predict = [
        "predict",
        "run/model.h5",
        "clicks.csv",
        "--set=train.batch=5",
        "--set=train.timeout=20",
    ]
    sd.run(*predict, "--out=cpu.h5")
    with on_double():
        sd.run(
            *predict,
            "--out=gpu.h5",
            ranks=ranks,
            DOUBLE_DELAYED_RANK=str(delayed),
            DOUBLE_NCCL_BLOCKS="1",
        )
    np.testing.assert_allclose(
        read("gpu.h5")["prediction"], read("cpu.h5")["prediction"], atol=1e-6
    )


@pytest.mark.parametrize(
    "too_much",
    ["embedding.rows=4000000,2000000", "model.top=[100000,1],[10000,1]"],
    ids=["tables", "step"],
)
def test_a_bench_row_that_runs_out_of_memory_spares_the_next(sd, too_much):
    options = ["--set=train.batch=160", "--steps=1", "--warmup=1", "--repeats=1", "--out=bench"]
    with on_double():
        done = sd.run(
            "bench", "job.yaml", "--vary", too_much, *options, DOUBLE_FREE_BYTES="140000000"
        )
    failed, spared = done.stdout.split("slowest rank\n")[1].splitlines()[:2]
    assert "out of GPU memory" in failed and "not run" not in spared


def test_ranks_that_share_a_gpu_are_planned_with_their_share_of_it(sd):
    with on_double():  # 107 GiB, on a GPU of 80
        settings = ["embedding.rows=2800000000", "embedding.store=device"]
        done = sd.train(*settings, ranks=2, status=2, DOUBLE_GPUS="a,a")
    assert "more than its 40.0 GiB" in only_message(done)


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
        ["tables.user={rows: 12, collision_free: true, tail: {rows: 5, dim: 2}, store: disk}"],
        ["embedding.store=host", "embedding.precision=bf16"],
    ],
    ids=["dcnv2", "deepfm", "bf16", "pruning", "keys on a disk", "bf16 on the host"],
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
