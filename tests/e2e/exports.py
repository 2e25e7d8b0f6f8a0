"""`export`, through ONNX Runtime, against `predict`."""

import os
from pathlib import Path

import event_log
import h5py
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sample_frames
import yaml
from conftest import ROOT, only_message, read

import sparsedist

TOLERANCE = 1e-5
TASKS = {
    "spent": {"type": "regression"},
    "count": {"column": "spent", "type": "regression", "loss": "poisson"},
    "kind": {"type": "multiclass"},
}
EVERY_OP = yaml.safe_load("""
    users: {op: ids, table: user}
    all_tags: {op: ids, table: tags}
    words: {op: ids, table: words}
    tags: {op: truncate, in: all_tags, length: 2}
    few_words: {op: truncate, in: words, length: 2}
    pairs: {op: cross_ids, in: [users, tags]}
    folded: {op: fold, in: pairs, modulus: 37}
    phrases: {op: cross_ids, in: [few_words, words]}
    tagged: {op: cross_ids, in: [tags, words]}
    places: {op: position_weights, length: 2}
    price: {op: dense, columns: [price]}
    band: {op: bucketize, in: price, boundaries: [-1, -0.3, 0.1]}
    a: {op: lookup, table: user, in: folded, pooling: mean}
    b: {op: lookup, table: tags, in: all_tags, weights: places, pooling: sum}
    c: {op: lookup, table: city, in: band}
    d: {op: lookup, table: words, in: phrases, weights: price}
    e: {op: lookup, table: shop, in: tagged, pooling: mean}
    each_word: {op: tokens, in: words}
    steps: {op: lookup, table: words, in: each_word}
    asked: {op: repeat, in: a, like: steps}
    both: {op: dot, in: [steps, asked]}
    shares: {op: softmax, in: both}
    placed: {op: positions, in: steps, length: 2, scale: 2}
    heard: {op: attention, in: [placed, steps, asked], length: 2}
    f: {op: pool, in: heard, weights: shares}
    g: {op: pool, in: heard, by: last}
    added: {op: sum, in: [b, c, d, e, f]}
    cross: {op: cross, in: [a, added], rank: 2}
    norm: {op: layer_norm, in: cross}
    tanh: {op: tanh, in: norm}
    sigmoid: {op: sigmoid, in: g}
    silu: {op: silu, in: added}
    gated: {op: product, in: [tanh, sigmoid, silu]}
    unit: {op: unit, in: gated}
    cut: {op: slice, in: unit, from: 1, width: 3}
    fm: {op: fm, in: [a, b, c]}
    joined: {op: concat, in: [cut, fm, added]}
    logit: {op: linear, in: joined, width: 1}
""")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def served(path, inputs):
    session = onnxruntime.InferenceSession(path)
    return dict(zip((one.name for one in session.get_outputs()), session.run(None, inputs)))


def with_junk(inputs):
    """Padding may hold anything, and be of any width."""
    padded = dict(inputs)
    for name, values in inputs.items():
        kind, _, column = name.partition("/")
        if kind in ("ids", "id_weights"):
            wider = np.pad(values, [(0, 0), (0, 2)])
            is_padding = np.arange(wider.shape[1]) >= inputs[f"lengths/{column}"][:, None]
            wider[is_padding] = 2**64 - 3 if kind == "ids" else np.nan
            padded[name] = wider
    return padded


def assert_serves(model, frame):
    model.export("model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    expected = model.predict(frame)
    assert expected.select_dtypes("number").std().min() > 1e-3
    inputs = sparsedist.onnx_inputs("model.onnx", frame)
    for given in (inputs, with_junk(inputs)):
        found = served("model.onnx", given)
        assert sorted(found) == sorted(expected)
        for name, values in found.items():
            if values.dtype == object:
                assert list(values) == list(expected[name])
            else:
                np.testing.assert_allclose(values, expected[name], TOLERANCE, TOLERANCE, name)


def trained(settings, job=None, data=None):
    data = sample_frames.clicks() if data is None else data
    return sparsedist.train(job or sample_frames.job(), data, settings=settings).model


@pytest.mark.parametrize(
    "settings",
    [
        {"model.dropout": 0.2},
        {"model": {"type": "dcnv2", "cross": {"rank": 3}, "top": [6, 1], "batch_norm": True}},
        {"model.type": "deepfm", "tasks": TASKS},
        {"model": {"type": "pnn", "wide": True, "copies": 2, "bins": 6}},
        {"model": {"type": "mmoe", "calibration": {"spent": {"slope": 0.7}}}, "tasks": TASKS},
        {"model": {"type": "ple"}, "tasks": TASKS},
        {"model": {"type": "din"}, "tables.city.columns": ["city", "kind2"]},
        {"model": {"type": "custom", "graph": EVERY_OP}},
        {"tables.again": {"columns": ["shop", "tags"]}},
    ],
    ids="dlrm dcnv2 deepfm pnn mmoe ple din custom shared_column".split(),
)
def test_each_model_gives_the_values_of_predict(settings):
    data, new = (
        frame.assign(kind2=frame["city"].shift())
        for frame in (sample_frames.clicks(), sample_frames.newcomers())
    )
    assert_serves(trained(settings, data=data), new)


@pytest.mark.parametrize(
    "keys",
    [
        {"collision_free": True, "rows": 4100},
        {"collision_free": {"min_count": 9}, "rows": 2100, "tail": {"rows": 11, "dim": 2}},
        {"collision_free": True, "rows": 20, "tail": {"rows": 7, "dim": 5}, "precision": "bf16"},
        {"prune": {"keep_rows": 130, "every": 4}},
        {"prune": {"keep_rows": 130, "every": 4}, "tail": {"rows": 9, "dim": 3}},
        {"precision": "bf16", "store": "disk"},
    ],
    ids=["keys", "keys and tail", "bf16 keys", "pruned", "pruned and tail", "bf16"],
)
def test_each_kind_of_table_does_too_and_so_does_its_compact_model(keys):
    job = sample_frames.job()
    job["embedding"] |= keys
    model = trained({"tables.shop.ids": "hash"}, job)
    assert_serves(model, sample_frames.newcomers())
    for quantize in (None, "int8", "int4"):
        assert_serves(model.prune("small.h5", 0.3, quantize=quantize), sample_frames.newcomers())


def test_a_batch_of_only_empty_bags_and_missing_numbers_runs():
    model = trained({"model": {"type": "custom", "graph": EVERY_OP}})
    model.export("model.onnx")
    blank = pd.DataFrame({name: [None, None] for name in sample_frames.newcomers()})
    found = served("model.onnx", sparsedist.onnx_inputs("model.onnx", blank))["prediction"]
    np.testing.assert_allclose(found, model.predict(blank)["prediction"], atol=TOLERANCE)


def test_the_inputs_ids_are_the_programs_in_every_spelling():
    spellings = ["12", "12.0", " 12\u00a0", "1,004", "1004", "1 004", "True", "true", "Zoe\u0308"]
    spellings += ["2024-01-31 00:00:00", "a\r\nb", "NA", "null", "", "-3.00", "0,123", "1,00,000"]
    lists = ["['a', 'b']", "[a, b]", "(c,)", "a,,b", "[a],[b]", '["x,y", z]', "[]", "{a}", "NaN"]
    frame = pd.DataFrame({"one": spellings, "many": (lists * 2)[: len(spellings)]})
    frame["clicked"] = frame.index % 2
    frame["hex"], frame["whole"] = "0xFf", ["-1", "+7", "1,004"] * 5 + ["9.0", ""]
    job = sample_frames.job() | {"data": {"label": {"column": "clicked"}}}
    job["tables"] = {"one": {}, "many": {"split": ","}, "hex": {"ids": "hex"}}
    job["tables"]["whole"] = {"ids": "modulo", "ignore": [-1]}
    trained({}, job, frame).export("model.onnx")
    Path("job.yaml").write_text(read("run/model.h5")["job"].decode())
    sparsedist.program.run(["convert", "job.yaml", "--out", "data.h5"])
    inputs, converted = sparsedist.onnx_inputs("model.onnx", frame), read("data.h5")
    for name in job["tables"]:
        ids, lengths = inputs[f"ids/{name}"], inputs[f"lengths/{name}"]
        held = ids[np.arange(ids.shape[1]) < lengths[:, None]]
        assert held.tolist() == converted[f"ids/{name}"].ravel().tolist(), name


def test_a_decimal_comma_is_read_as_the_program_reads_it():
    frame = pd.DataFrame({"y": [0, 1] * 40, "x": ["1.234", "2,5", "17", "3.000,25"] * 20})
    frame.to_csv("all.csv", index=False)
    data = {"label": {"column": "y"}, "dense": {"x": "standard"}, "decimal": "comma"}
    model = trained({}, sample_frames.job() | {"data": data, "tables": {}}, "all.csv")
    assert model.predict(frame).equals(model.predict("all.csv"))
    assert_serves(model, frame)
    frame.to_csv("all.csv", sep=";", index=False)
    with pytest.raises(sparsedist.InputError, match="all.csv: .* read it into a frame"):
        sparsedist.onnx_inputs("model.onnx", "all.csv")


def log_with_gaps():
    log = event_log.write_log().reset_index(drop=True)
    log["length"] = log["film"].str.len()
    new = log.sample(frac=0.7, random_state=1).reset_index(drop=True)
    new.loc[::9, "viewer"] = [f"stranger {number % 3}" for number in range(len(new[::9]))]
    new.loc[::11, "film"] = "unheard of"
    new.loc[::31, "viewer"] = None
    return log, new


@pytest.mark.parametrize(
    "settings",
    [
        {"model.heads": 2, "tables.country": {}},
        {"model.popularity": True, "model.shortcut": 1},
        {"model.type": "sasrec", "model.heads": 2, "data.dense": {"length": "standard"}},
        {"tables.genre": {"split": " "}, "data.history.genres": {"of": "genre", "length": 6}},
        {"model": {"type": "two_tower", "tower": [8]}, "tables.viewer": {"rows": 31}},
        {
            "model.type": "two_tower",
            "tables.viewer": {"collision_free": True},
            "data.history": None,
        },
    ],
    ids=["hstu", "popularity", "sasrec", "side history", "two_tower", "keys"],
)
def test_a_query_and_its_items_give_the_scores_of_predict_and_recommend(settings):
    log, new = log_with_gaps()
    model = trained(settings | {"train.epochs": 2}, "job.yaml", log)
    model.export("model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    with h5py.File("model.items.h5") as file:
        items = pd.DataFrame(file["vectors"][()], file["id"].asstr()[()])

    queries = served("model.onnx", with_junk(sparsedist.onnx_inputs("model.onnx", new)))["query"]
    scores = (queries * items.reindex(new["film"]).to_numpy()).sum(axis=1)
    np.testing.assert_allclose(scores, model.predict(new)["film"], atol=TOLERANCE)

    past = log.drop(columns=["genre", "length"])  # which the catalogue has
    inputs = sparsedist.onnx_inputs("model.onnx", past, per_user=True)
    best = model.recommend(past, 1, keep_seen=True)
    assert list(best["user"]) == list(past["viewer"].drop_duplicates())
    top = (served("model.onnx", inputs)["query"] @ items.to_numpy().T).max(axis=1)
    np.testing.assert_allclose(top, best["score"], atol=TOLERANCE)


def test_din_reads_its_history_from_the_rows():
    log, new = log_with_gaps()
    new.loc[::7, "film"] = None
    settings = {"tasks": None, "metrics": None, "model.type": "din", "data.label.column": "liked"}
    assert_serves(trained(settings, "job.yaml", log.assign(liked=log["length"] % 2)), new)


def test_large_tables_go_beside_the_graph_and_replace_only_an_earlier_export(sd):
    for seed in (1, 2):
        sd.train("embedding.rows=1500000", f"train.seed={seed}", flags=["--overwrite"])
        model = sparsedist.load_model("run")
        assert_serves(model, pd.read_csv("clicks.csv"))
        (data,) = Path().glob("model.onnx.*.data")
        assert data.stat().st_size > 16 * 1_500_000

    Path("model.onnx").rename("kept.onnx")
    sd.train("embedding.rows=1500000", flags=["--overwrite"])
    sd.run("export", "run/model.h5", "--out", "model.onnx")
    assert data.exists()

    Path("notes.onnx").write_text("mine")
    done = sd.run("export", "run/model.h5", "--out", "notes.onnx", status=2)
    assert "--overwrite" in only_message(done) and Path("notes.onnx").read_text() == "mine"
    sd.run("export", "run/model.h5", "--out", "notes.onnx", "--overwrite", ranks=2)
    assert ".onnx" in only_message(sd.run("export", "run/model.h5", "--out", "m.h5", status=2))


@pytest.mark.parametrize("name", ["checkpoint", "fp32", "int8", "int4"])
def test_the_models_of_the_first_release_export(name):
    stored = ROOT / "tests/stored/v1"
    sparsedist.load_model(stored / f"{name}.h5").export("model.onnx")
    found = served("model.onnx", sparsedist.onnx_inputs("model.onnx", stored / "ratings.csv"))
    expected = pd.read_csv(stored / f"{name}.predictions.csv")["prediction"]
    np.testing.assert_allclose(found["prediction"], expected, atol=TOLERANCE)


@pytest.mark.skipif(os.environ.get("SPARSEDIST_LARGE_TESTS") != "1", reason="a large test")
def test_a_model_over_two_gigabytes_runs():
    model = trained({"tables.user.rows": 125_000_000, "optimizer.tables.type": "sgd"})
    assert_serves(model, sample_frames.newcomers())
    assert next(Path().glob("*.data")).stat().st_size > 2**31
