"""Pruning tables after training and during it, and using the result."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import assert_same_model, checkpoint, only_message, read, renew_checksum

TABLES = ("user", "tags")


def prune(sd, *flags, model="run/model.h5", out="small.h5", **options):
    return sd.run("prune", model, *flags, "--out", out, **options)


def predictions(sd, model, *flags, ranks=1):
    sd.run("predict", model, "clicks.csv", "--out", "p.h5", *flags, ranks=ranks)
    return read("p.h5")["prediction"]


def vectors(sd, model, rows):
    """Of every id of the table `user`."""
    Path("ids.txt").write_text("\n".join(map(str, range(rows))))
    sd.run("vectors", model, "user", "ids.txt", "--out", "v.h5")
    return read("v.h5")["vectors"]


def decoded(small, table, dim):
    """The kept rows, by the manual's description."""
    if small["@compact_bits"] == 32:
        return small[f"tables/{table}/weights"]
    codes = small[f"tables/{table}/codes"]
    if small["@compact_bits"] == 4:
        codes = np.stack([codes & 15, codes >> 4], -1).reshape(len(codes), 2 * codes.shape[1])
    scale, bias = small[f"tables/{table}/scale_bias"].T[..., None]
    return codes[:, :dim] * scale + bias


def test_the_most_important_rows_stay_on_any_ranks(sd):
    sd.train("train.epochs=3")
    done = prune(sd, "--keep", 0.15, "--eval")
    assert done.stdout.count("AUC") == 2
    full, small = read("run/model.h5"), read("small.h5")
    importance = np.concatenate(
        [
            np.linalg.norm(full[f"tables/{table}/weights"], axis=1)
            * np.sqrt(full[f"tables/{table}/rowwise_adagrad_sum"])
            for table in TABLES
        ]
    )
    kept = np.concatenate([small["tables/user/ids"], 50 + small["tables/tags/ids"]])
    assert len(kept) == 15
    assert importance[kept].min() > 0.998 * np.delete(importance, kept).max()
    assert sum(json.loads(fields)["kept"] for fields in small["events/fields"]) == 15

    prune(sd, "--keep", 0.6, out="one.h5")  # reaches the untouched rows, which all tie
    prune(sd, "--keep", 0.6, out="three.h5", ranks=3)
    assert_same_model("one.h5", "three.h5")
    assert sum(len(read("one.h5")[f"tables/{table}/ids"]) for table in TABLES) == 60


@pytest.mark.parametrize(("bits", "keep"), [(32, 0.01), (8, 0.2), (4, 1)])
def test_a_compact_model_predicts_as_its_expansion_does(sd, bits, keep):
    sd.train("embedding.dim=5", "model.bottom=[5]", "train.epochs=3")
    prune(sd, "--keep", keep, *([f"--quantize=int{bits}"] if bits < 32 else []), ranks=2)
    small = read("small.h5")
    shutil.copy("run/model.h5", "expanded.h5")
    with h5py.File("expanded.h5", "r+") as file:
        for table in TABLES:
            weights, ids = file[f"tables/{table}/weights"], small[f"tables/{table}/ids"]
            rows, original = decoded(small, table, 5), weights[()][ids]
            original[file[f"tables/{table}/rowwise_adagrad_sum"][()][ids] == 0] = 0  # untrained
            half_step = np.ptp(original, axis=1, keepdims=True) / (2**bits - 1) / 2
            assert np.all(abs(rows - original) <= half_step + 1e-6)
            expanded = np.zeros(weights.shape)
            expanded[ids] = rows
            weights[...] = expanded
            renew_checksum(weights)

    np.testing.assert_allclose(vectors(sd, "small.h5", 50), vectors(sd, "expanded.h5", 50), 0, 1e-6)
    expected = predictions(sd, "expanded.h5")
    for ranks, sharding in [(1, "auto"), (2, "data_parallel"), (3, "row_wise")]:
        got = predictions(sd, "small.h5", "--set", f"embedding.sharding={sharding}", ranks=ranks)
        np.testing.assert_allclose(got, expected, 1e-5)


def test_bytes_bounds_the_file(sd):
    sd.train("embedding.rows=50000", "model.type=deepfm", "optimizer.tables.type=sgd")
    done = prune(sd, "--bytes", "0.5MB", "--quantize", "int8", "--eval", ranks=2)
    assert 450_000 < Path("small.h5").stat().st_size <= 500_000
    assert "norm alone" in done.stderr


def test_bad_requests_get_a_clear_answer_and_alter_nothing(sd):
    sd.train()
    before = Path("run/model.h5").read_bytes()
    for flags, options, words in [
        (["--keep", 0], {}, "above 0"),
        (["--keep", 1.5], {}, "at most 1"),
        (["--keep", 1e-5], {}, "keeps none"),
        ([], {}, "one of --keep and --bytes"),
        (["--bytes", "1KiB"], {}, "too few"),
        (["--keep", 1], {"model": "run/results.h5"}, "not a sparsedist-model"),
        (["--keep", 1], {"out": "run/../run/model.h5"}, "would replace"),
    ]:
        assert words in only_message(prune(sd, *flags, status=2, **options))
    assert Path("run/model.h5").read_bytes() == before and not list(Path().glob("small*"))

    prune(sd, "--keep", 0.5)
    again = prune(sd, "--keep", 0.5, model="small.h5", out="smaller.h5", status=2)
    assert "already pruned" in only_message(again)
    assert "full model" in only_message(sd.train("train.init_from=small.h5", out="next", status=2))


# Pruning in training. Four partitions, so that several ranks evict.
PRUNED = [
    "data={format: synthetic, synthetic: {samples: 5000, dense: 1, zipf: 0.7}, holdout: 0.2}",
    "tables={user: {rows: 3000, prune: {keep_rows: 256, every: 4}, sharding: row_wise}}",
    "embedding.ids=index",
    "train.batch=200",
]


def evictions(out):
    results = read(f"{out}/results.h5")
    chosen = results["events/name"] == b"eviction"
    return [
        (step, json.loads(fields)["rows_evicted"])
        for step, fields in zip(results["events/step"][chosen], results["events/fields"][chosen])
    ]


def test_evaluating_and_resuming_change_nothing_in_a_pruned_run(sd):
    sd.train(*PRUNED, out="plain", ranks=2)
    assert [step for step, _ in evictions("plain")][:3] == [4, 8, 12]
    assert sum(rows for _, rows in evictions("plain")) > 0

    sd.train(*PRUNED, "train.eval_every=2", out="watched", ranks=2)
    assert_same_model(checkpoint("watched"), checkpoint("plain"))

    for steps in (6, 8, "null"):
        sd.resume(*PRUNED, f"train.steps={steps}", ranks=2)
    assert_same_model(checkpoint("run"), checkpoint("plain"))
    assert evictions("run") == evictions("plain")
    refused = sd.resume(*PRUNED, "tables.user.prune.keep_rows=300", status=2)
    assert "tables.user.prune.keep_rows" in only_message(refused)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_pruned_run_moves_to_other_ranks(sd, ranks):
    sd.train(*PRUNED, out="plain", ranks=2)
    sd.train(*PRUNED, "train.steps=10", ranks=2)
    sd.resume(*PRUNED, ranks=ranks)
    assert_same_model(checkpoint("run"), checkpoint("plain"), 1e-4)
    assert evictions("run") == evictions("plain")


def test_a_model_pruned_in_training_stays_itself_when_made_compact(sd):
    sd.train(*PRUNED)
    prune(sd, "--keep", 1, ranks=2)
    sd.run("eval", "small.h5", ranks=3)
    assert read("small.h5")["tables/user/fallback"].shape == (4, 4)
    np.testing.assert_array_equal(vectors(sd, "small.h5", 3000), vectors(sd, "run/model.h5", 3000))
    compact, trained = read("eval/results.h5"), read("run/results.h5")
    assert compact["eval/logloss"] == pytest.approx(trained["eval/logloss"], abs=1e-6)
