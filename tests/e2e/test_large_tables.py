"""Tables for real id spaces: collision-free, with a tail, in bf16, and beyond the device."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_model, checkpoint, only_message, read, snapshot, state

INDEX = ("keys", "uses", "probes", "waiting", "partitions")


def write_drifting_clicks(rows=12000):
    """Users have random 64-bit ids. Most come once; the regulars change as time passes."""
    random = np.random.default_rng(0)
    ids = random.integers(-(2**63), 2**63 - 1, size=rows)
    is_regular = random.random(rows) < 0.4
    user = np.where(is_regular, np.arange(rows) // 60 + random.integers(30, size=rows), 0)
    user = np.where(is_regular, ids[user], ids)
    clicked = (random.random(rows) < np.where(user % 2, 0.1, 0.9)).astype(int)
    frame = pd.DataFrame({"clicked": clicked, "user": user, "tags": "a", "price": 1.0})
    frame.to_csv("clicks.csv", index=False)
    return frame


def keyed(rows, keys="true", more=""):
    table = f"tables.user={{rows: {rows}, ids: modulo, collision_free: {keys}{more}}}"
    return [table, "train.batch=200", "data.shuffle=false"]


def held_keys(model):
    return model["tables/user/keys"][model["tables/user/uses"] > 0]


def vectors_of(sd, ids, model="run/model.h5"):
    Path("ids.txt").write_text("".join(f"{one}\n" for one in ids))
    sd.run("vectors", model, "user", "ids.txt", "--out", "vectors.h5")
    return read("vectors.h5")["vectors"]


def predictions(sd, model, *flags, **options):
    sd.run("predict", model, "clicks.csv", "--out", "scores.h5", *flags, **options)
    return read("scores.h5")["prediction"]


def test_the_same_keys_get_the_same_rows_on_any_ranks_and_after_a_resume(sd):
    write_drifting_clicks()
    settings = [*keyed(4100, "{every: 4}"), "tables.user.sharding=row_wise"]
    sd.train(*settings, out="one")
    sd.train(*settings, "train.steps=43", ranks=2)
    sd.resume(*settings, ranks=3)
    one, resumed = state(checkpoint("one")), state(checkpoint("run"))
    for array in INDEX:
        np.testing.assert_array_equal(one[f"tables/user/{array}"], resumed[f"tables/user/{array}"])
    assert_same_model(checkpoint("one"), checkpoint("run"), 1e-3)
    assert len(set(held_keys(one))) == 4100

    results = read("one/results.h5")
    is_pass = np.isin(results["events/name"], [b"eviction", b"warm_up"])
    passes = pd.DataFrame(map(json.loads, results["events/fields"][is_pass])).sum()
    assert passes["rows_moved"] - passes["rows_evicted"] == 4100 and passes["rows_evicted"] > 0
    assert passes["lookups"] == 9600 > passes["misses"] >= passes["rows_moved"]


@pytest.mark.parametrize("store", ["device", "disk"])
def test_a_table_grows_and_keeps_all_that_it_has(sd, store):
    frame = write_drifting_clicks()
    more = f", store: {store}, tail: {{rows: 64, dim: 2}}"
    sd.train(*keyed(2100, more=more), "train.steps=20")
    before = state("run/model.h5")
    grown = [*keyed(20011, more=more), "train.init_from=run/model.h5", "train.steps=0"]
    sd.train(*grown, out="big", MALLOC_PERTURB_="1")
    big = read("big/model.h5")
    assert not big["tables/user/weights"][big["tables/user/uses"] == 0].any()
    np.testing.assert_array_equal(predictions(sd, "big/model.h5"), predictions(sd, "run/model.h5"))

    refused = sd.resume(*keyed(2000, more=more), status=2)
    assert "tables.user.rows is 2000, but 2100" in only_message(refused)
    sd.resume(*keyed(20011, more=more), "train.epochs=2", ranks=2)
    after = held_keys(state(checkpoint()))
    assert set(held_keys(before)) < set(after) == set(frame["user"][:9600].astype(np.uint64))


def test_rows_keep_their_ages_when_another_optimiser_takes_over(sd):
    def train(users, *settings, **options):
        rows = "".join(f"{user % 2},{user},a,1\n" for user in users)
        Path("clicks.csv").write_text("clicked,user,tags,price\n" + rows)
        in_order = [*keyed(32, "{evict: lru}"), "train.batch=2", "data.holdout=0"]
        sd.train(*in_order, *settings, **options)

    train(range(32), out="first")
    train(range(32, 40), "train.init_from=first/model.h5", "optimizer.tables.type=adam")
    assert set(held_keys(read("run/model.h5"))) == set(range(8, 40))


@pytest.mark.parametrize(
    "table",
    [
        "rows: 4100, collision_free: {min_count: 2}",
        "rows: 4100, collision_free: {min_count: 2}, tail: {rows: 99, dim: 3}, precision: bf16",
        "rows: 5000, prune: {keep_rows: 200, every: 5}, tail: {rows: 99, dim: 1}",
    ],
)
def test_vectors_predict_and_prune_read_a_table_alike(sd, table):
    frame = write_drifting_clicks(3000)
    last = "{op: linear, in: user, width: 1, bias: none}"
    model = f"model={{type: custom, graph: {{user: {{op: lookup, table: user}}, out: {last}}}}}"
    sd.train(f"tables={{user: {{ids: modulo, {table}}}}}", model, "train.batch=100", ranks=2)
    vectors = vectors_of(sd, frame["user"])
    logits = vectors @ read("run/model.h5")["dense/out.weight"][0]
    expected = 1 / (1 + np.exp(-logits))
    assert expected.std() > 0.01 and 0.2 < np.mean(vectors[:, 3] == 0) < 0.8
    assert (vectors[:, 0] != 0).all() == ("tail" in table)
    np.testing.assert_allclose(predictions(sd, "run/model.h5", ranks=3), expected, atol=1e-6)

    sd.run("prune", "run/model.h5", "--keep=1", "--out=small.h5", ranks=2)
    np.testing.assert_array_equal(vectors_of(sd, frame["user"], "small.h5"), vectors)
    by_rows = ["--set=tables.user.sharding=row_wise"]
    np.testing.assert_allclose(predictions(sd, "small.h5", *by_rows, ranks=3), expected, atol=1e-6)


def test_a_frozen_table_takes_its_keys_from_a_file(sd):
    Path("given.txt").write_text("3 1 2 3 4\n-1 5 6 7 8\n")
    more = ", frozen: true, init: given.txt, precision: bf16, store: host"
    sd.train(*keyed(5000, more=more), "tables.user.sharding=row_wise", ranks=2)
    assert vectors_of(sd, [-1, 4, 3]).tolist() == [[5, 6, 7, 8], [0, 0, 0, 0], [1, 2, 3, 4]]


def test_a_model_beyond_its_memory_has_the_bits_of_a_resident_one(sd):
    write_drifting_clicks(3000)
    settings = ["tables.user={rows: 1500000, dim: 48}", "model={type: pnn}", "train.batch=300"]
    on_disk = ["tables.user.store=disk", "tables.user.cache_rows=700", "storage.folder=local"]
    sd.train(*settings, out="resident")
    sd.train(*settings, *on_disk, "train.steps=3", "train.eval_every=99")
    sd.resume(*settings, *on_disk)
    for name in ("weights", "rowwise_adagrad_sum"):
        sums = []
        for run in ("run", "resident"):
            with h5py.File(checkpoint(run)) as model:
                sums.append(model[f"tables/user/{name}"].attrs["checksum"])
        assert sums[0] == sums[1]
    capped = ["prlimit", "--data=280000000"]  # less than the table, so `auto` takes the disk
    found = predictions(sd, checkpoint("resident"), under=capped)
    np.testing.assert_array_equal(found, predictions(sd, checkpoint("resident")))
    assert Path("local").is_dir() and not list(Path("local").iterdir())


def test_a_small_cache_and_a_full_disk_name_their_need_and_lose_nothing(sd):
    sd.train("embedding.store=disk", "train.steps=3", "embedding.rows=90000")
    before = snapshot()["model.h5"]
    settings = ["embedding.store=disk", "embedding.rows=90000"]
    small = sd.resume(*settings, "tables.user.cache_rows=3", ranks=2, status=2)
    assert "table 'user' is too small: this step needs a cache_rows of" in only_message(small)
    full = sd.resume(*settings, under=["prlimit", "--fsize=3000000"], status=1)
    assert "tables need 3.4 MiB there" in only_message(full)
    assert snapshot()["model.h5"] == before


def test_bf16_rows_take_half_the_space_and_read_as_numbers(sd):
    sd.train("train.epochs=3", out="exact")
    sd.train("embedding.precision=bf16", "train.steps=7", "train.epochs=3")
    sd.resume("embedding.precision=bf16", "train.epochs=3")
    sd.train("embedding.precision=bf16", "train.epochs=3", out="whole")
    assert_same_model(checkpoint("run"), checkpoint("whole"))
    with h5py.File(checkpoint()) as model:
        weights = model["tables/user/weights"]
        assert weights.id.get_storage_size() == 2 * 50 * 4
        exact = read(checkpoint("exact"))["tables/user/weights"]
        np.testing.assert_allclose(weights[()], exact, atol=0.03)
    assert not vectors_of(sd, [40]).any()  # never trained
    assert "bfloat16" in sd.run("show", "run/model.h5").stdout
