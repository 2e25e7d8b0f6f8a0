"""Jobs with no tables, and tables with options of their own."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import JOB, losses, only_message, read, state

TABLES = JOB[JOB.index("embedding:") : JOB.index("model:")]


def assert_same_state(a, b, tolerance=0):
    a, b = state(a), state(b)
    assert a.keys() == b.keys()
    for name in a:
        np.testing.assert_allclose(a[name], b[name], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("ranks", [2, 3])
def test_a_job_needs_no_tables(sd, ranks):
    Path("job.yaml").write_text(JOB.replace(TABLES, "").replace("holdout: 0.2", "holdout: 0"))
    sd.train("train.epochs=2", out="whole")
    sd.train()
    sd.resume("train.epochs=2", ranks=ranks)
    assert_same_state("whole/model.h5", "run/model.h5", 1e-4)
    sd.run("predict", "run/model.h5", "clicks.csv", "--out", "p.h5", ranks=ranks)
    assert read("p.h5")["prediction"].std() > 0
    if ranks == 2:
        return
    assert "AUC" in sd.run("eval", "run/model.h5", "clicks.csv", ranks=2).stdout
    sd.run("show", "run/model.h5")
    sd.run("plan", "job.yaml", "--ranks", 2, "--out", "plan.yaml")
    sd.train("plan=plan.yaml", "data.holdout=0.2", out="planned", ranks=2)
    done = sd.run("prune", "run/model.h5", "--keep", 0.5, "--out", "small.h5", status=2)
    assert "has no tables" in only_message(done)
    done = sd.run(*"vectors run/model.h5 a job.yaml --out v.csv".split(), status=2)
    assert "has no tables" in only_message(done)
    assert "data.dense" in only_message(sd.train("data.dense=null", out="empty", status=2))


def write_vectors(path, vectors, header="id,v0,v1,v2,v3", delimiter=","):
    lines = [delimiter.join([str(name), *map(str, vector)]) for name, vector in vectors.items()]
    Path(path).write_text("\n".join([header, *lines] if header else lines) + "\n")


def random_vectors(ids):
    return dict(zip(ids, np.random.default_rng(0).normal(size=(len(ids), 4)).astype(np.float32)))


def vectors_of(sd, table, ids, model="run/model.h5", out="got.h5"):
    Path("ids.txt").write_text("".join(f"{name}\n" for name in ids))
    sd.run("vectors", model, table, "ids.txt", "--out", out, "--overwrite")
    return read("got.h5")["vectors"] if out == "got.h5" else None


def predictions(sd, model, data="clicks.csv", ranks=1):
    sd.run("predict", model, data, "--out", "p.h5", "--overwrite", ranks=ranks)
    return read("p.h5")["prediction"]


def without_users(users, path):
    rows = [line.split(",") for line in Path("clicks.csv").read_text().splitlines()]
    for row in rows[1:]:
        row[1] = "" if int(row[1]) in users else row[1]
    Path(path).write_text("".join(",".join(row) + "\n" for row in rows))


def test_own_optimisers_resume_on_other_ranks_and_prune_alike(sd):
    own = ["tables.user.optimizer={type: adam, lr: 0.01}", "tables.user.sharding=column_wise"]
    own += ["tables.tags.optimizer={type: sgd}", "embedding.scale=0.3", "data.holdout=0"]
    sd.train(*own, "train.epochs=2", out="whole")
    sd.train(*own, ranks=3)
    sd.resume(*own, "train.epochs=2", ranks=2)
    assert_same_state("whole/model.h5", "run/model.h5", 1e-4)
    saved = state("run/model.h5")
    assert {name for name in saved if name.startswith("tables/")} == {
        f"tables/{name}" for name in ("user/weights", "user/adam_m", "user/adam_v", "tags/weights")
    }
    # Of the 26 trained rows, SGD's six must not crowd Adam's out, nor the reverse.
    done = sd.run("prune", "run/model.h5", "--keep", 0.13, "--out", "small.h5", ranks=2)
    assert "'tags' were ranked by their norm" in done.stderr
    small = read("small.h5")
    assert len(small["tables/user/ids"]) > 0 and len(small["tables/tags/ids"]) > 0
    sd.run("prune", "run/model.h5", "--keep", 1, "--out", "all.h5")
    assert not read("all.h5")["tables/user/weights"][20:].any()


@pytest.mark.parametrize("setting", ["frozen=true", "optimizer={lr: 0}"])
def test_rows_that_cannot_learn_all_count_even_after_thawing(sd, setting):
    sd.train(f"tables.user.{setting}")
    weights = read("run/model.h5")["tables/user/weights"]
    np.testing.assert_array_equal(vectors_of(sd, "user", range(50)), weights)
    assert not vectors_of(sd, "tags", ["unseen"]).any()
    sd.train("train.init_from=run/model.h5", "train.steps=1", out="thawed")
    assert vectors_of(sd, "user", range(50), "thawed/model.h5").all()
    assert (read("thawed/model.h5")["tables/user/weights"] != weights).any()


@pytest.mark.parametrize(
    "sharding, ranks", [("row_wise", 3), ("column_wise", 3), ("data_parallel", 2)]
)
def test_a_frozen_table_keeps_its_file_and_reads_other_ids_as_missing(sd, sharding, ranks):
    given = random_vectors([*range(15), 49])
    write_vectors("users.csv", given)
    without_users(range(15, 20), "known.csv")
    table = f"tables.user={{ids: index, frozen: true, init: users.csv, sharding: {sharding}}}"
    wanted = losses(sd, table, "data.train=known.csv", "train.epochs=2")
    sd.train(table, flags=["--overwrite"], ranks=ranks)
    Path("users.csv").unlink()
    sd.resume(table, "train.epochs=2", ranks=2)
    np.testing.assert_allclose(read("run/results.h5")["steps/loss"], wanted, 1e-4)
    got = vectors_of(sd, "user", [*given, 17, 30])
    assert got[:-2].tobytes() == np.array([*given.values()]).tobytes() and not got[-2:].any()
    if sharding == "row_wise":
        full = predictions(sd, "run/model.h5", ranks=2)
        np.testing.assert_allclose(predictions(sd, "run/model.h5", "known.csv"), full, 1e-5)
        sd.run("prune", "run/model.h5", "--keep", 1, "--out", "small.h5")
        np.testing.assert_allclose(predictions(sd, "small.h5"), full, 1e-5)


def test_every_spelling_of_a_file_of_vectors_gives_the_same_table(sd):
    given = random_vectors(["a", "=b", "x,y", '"', "é", "7"])
    frame = pytest.importorskip("pandas").DataFrame(given).T
    frame.to_csv("indexed.csv")
    frame.rename_axis("word").to_csv("named.tsv", sep="\t")
    frame.rename_axis("tags").reset_index().to_csv("counted.csv.gz")
    frame.to_csv("bare.csv", header=False)
    write_vectors("glove.txt", given, "", " ")
    write_vectors("word2vec.txt", {name: [*row, ""] for name, row in given.items()}, "6 4", " ")

    def table_from(path):
        settings = [f"tables.tags.init={path}", "tables.tags.rows=997", "train.steps=0"]
        sd.train(*settings, flags=["--overwrite"])
        return read("run/model.h5")["tables/tags/weights"].tobytes()

    wanted = table_from("indexed.csv")
    listed = ['""""' if name == '"' else name for name in given]
    np.testing.assert_array_equal(vectors_of(sd, "tags", listed), [*given.values()])
    vectors_of(sd, "tags", listed, out="ours.csv")
    assert "'=b" in Path("ours.csv").read_text()
    others = ["named.tsv", "counted.csv.gz", "bare.csv", "glove.txt", "word2vec.txt"]
    for path in ["ours.csv", "got.h5", *others]:
        assert table_from(path) == wanted, path


def test_a_bad_file_of_vectors_gets_one_message_with_its_place(sd):
    good = "id,v0,v1,v2,v3\n1,1,2,3,4\n\n51,1,2,3,4\n"
    table = "tables.user={ids: modulo, init: v.csv, sharding: row_wise}"
    for text, ranks, wanted in [
        (good + "2,1,2,3\n", 1, "v.csv:5: column 5: the vector has 3 number(s)"),
        (good + "2,1,nan,3,4\n", 2, "v.csv:5: column 3: 'nan' is not a finite number"),
        ("1,1,x,3,4\n", 1, "v.csv:1: column 3: 'x' is not"),
        (good + "two,1,2,3,4\n", 1, "v.csv:5: column 1: the id 'two' is not"),
        (good + "51,1,2,3,4\n1,1,2,3,4\n", 3, "v.csv:5: column 1: the id '51' has a vector"),
        ("9 300\n", 1, "v.csv:1: column 2: the vectors have 300 number(s)"),
        ("", 1, "v.csv: there are no vectors"),
    ]:
        Path("v.csv").write_text(text)
        done = sd.train(table, flags=["--overwrite"], ranks=ranks, status=2)
        assert wanted in only_message(done)
    with h5py.File("v.h5", "w") as file:
        file["id"], file["vectors"] = [4, 5], [[0, 1, 2, 3], [0, 1, np.inf, 3]]
    done = sd.train("tables.user.init=v.h5", flags=["--overwrite"], status=2)
    assert "v.h5: /vectors, row 1, column 2" in only_message(done)
    Path("v.csv").write_text(good)
    done = sd.train(table, flags=["--overwrite"], ranks=2)
    assert "1 of 2 ids fall on the row of an earlier id" in done.stderr
    Path("words.txt").write_text("2 1 2 3 4\n2.0 1 2 3 4\n")
    assert "1 of 2 ids" in sd.train("tables.tags.init=words.txt", flags=["--overwrite"]).stderr


@pytest.mark.parametrize("sharding", ["row_wise", "column_wise"])
def test_a_pruned_table_starts_from_a_file_and_can_be_frozen(sd, sharding):
    given = random_vectors(range(10, 210))
    write_vectors("users.csv", given)
    table = ["tables.user.rows=999", "tables.user.prune={keep_rows: 192, every: 2}"]
    table += [f"tables.user.sharding={sharding}", "optimizer.tables.type=adagrad"]
    frozen = [*table, "tables.user.frozen=true"]
    done = sd.train(*frozen, "tables.user.init=users.csv", ranks=2)
    assert "11 of 200 ids find no free row" in done.stderr
    got = vectors_of(sd, "user", range(210))
    np.testing.assert_array_equal(got[10:199], [*given.values()][:189])
    assert not got[:10].any() and not got[199:].any()
    if sharding == "row_wise":
        sd.train(*table, "train.init_from=run/model.h5", out="thawed")
        assert set(range(10)) <= set(read("thawed/model.h5")["tables/user/row_ids"])
        assert "frozen and pruned" in only_message(sd.train(*frozen, out="no", status=2))


def test_a_weight_of_two_is_the_id_twice_also_in_a_compact_model(sd):
    header, *rows = Path("clicks.csv").read_text().splitlines()
    for path, spelling in [("weighted.csv", r"\1:2"), ("twice.csv", r"\1|\1")]:
        lines = [header, *(re.sub("([a-c])", spelling, row) for row in rows)]
        Path(path).write_text("\n".join(lines) + "\n")
    summed = ["tables.tags.pooling=sum", "tables.tags.sharding=row_wise"]
    sd.train(*summed, "data.train=twice.csv", out="twice")
    sd.train(*summed, "data.train=weighted.csv", "tables.tags.weighted=true", ranks=3)
    assert_same_state("twice/model.h5", "run/model.h5", 1e-3)
    sd.run("prune", "run/model.h5", "--keep", 1, "--out", "small.h5")
    wanted = predictions(sd, "twice/model.h5", "twice.csv")
    for model in ("run/model.h5", "small.h5"):
        np.testing.assert_allclose(predictions(sd, model, "weighted.csv", 2), wanted, 1e-3)


def test_an_ignored_id_takes_no_vector_and_gives_none(sd):
    given = random_vectors([-1, 15])  # as 64 bits, -1 folds to row 15
    write_vectors("users.csv", given)
    sd.train("tables.user={ids: modulo, ignore: [-1], init: users.csv, frozen: true}")
    np.testing.assert_array_equal(vectors_of(sd, "user", given), [[0] * 4, given[15]])


def test_another_optimiser_starts_with_fresh_state(sd):
    sd.train()
    adam = ["train.init_from=run/model.h5", "optimizer.dense={type: adam, lr: 0.01}"]
    sd.train(*adam, "train.steps=0", "train.seed=5", out="same")
    np.testing.assert_array_equal(predictions(sd, "same/model.h5"), predictions(sd, "run/model.h5"))
    assert not vectors_of(sd, "user", [30], "same/model.h5").any()
    sd.train(*adam, "train.steps=1", out="next", ranks=2)
    before, after = read("run/model.h5"), read("next/model.h5")
    # Adam's first step is as long as its rate, if its moments are corrected for their true age.
    np.testing.assert_allclose(
        abs(after["dense/top.1.bias"] - before["dense/top.1.bias"]), 0.01, 1e-3
    )
    name = "tables/user/rowwise_adagrad_sum"
    assert (after[name] >= before[name]).all()


def test_init_partly_takes_what_matches_and_lists_both(sd):
    sd.train()
    other = ["train.init_from=run/model.h5", "train.seed=3", "embedding.scale=0.02"]
    other += ["model.top=[5, 1]", "tables.tags.rows=60"]
    assert "train.init_partly" in only_message(sd.train(*other, out="no", status=2))
    other.append("train.init_partly=true")
    done = sd.train(*other, "train.steps=0", out="new", ranks=2)
    sd.train(*other[1:], "train.steps=0", out="fresh")
    old, new, fresh = (read(f"{run}/model.h5") for run in ("run", "new", "fresh"))
    lists = {
        word: next(line for line in done.stdout.splitlines() if line.startswith(word))
        for word in ("taken", "started")
    }
    events = [json.loads(fields) for fields in new["events/fields"]]
    for name, is_taken in [
        ("tables/user/weights", True),
        ("dense/bottom.1.weight", True),
        ("dense/top.1.bias", True),
        ("tables/tags/weights", False),
        ("dense/top.0.weight", False),
    ]:
        np.testing.assert_array_equal(new[name], (old if is_taken else fresh)[name])
        assert name in lists["taken" if is_taken else "started"]
        assert {"array": f"/{name}", "taken": is_taken} in events

    sd.train(*other, out="new", flags=["--overwrite"])
    assert vectors_of(sd, "user", [3, 30], "new/model.h5").any(1).tolist() == [True, False]
    assert vectors_of(sd, "tags", ["a", "unseen"], "new/model.h5").any(1).tolist() == [True, False]

    unlike = ["tables.user.ids=hash", "model={type: custom, graph: {u: {op: lookup, table: user}}}"]
    done = sd.train(*other, unlike[0], out="rehashed")
    assert "started afresh: /tables/user/weights" in done.stdout
    done = sd.train(*other, unlike[1], "embedding.dim=1", out="no", status=2)
    assert "has no array of a name and shape" in only_message(done)
