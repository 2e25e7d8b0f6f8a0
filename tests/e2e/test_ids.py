"""One id reads one row, whatever file it comes in; one that training never saw reads none."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, only_message, read

HASHED = ["tables={user: {rows: 5000}}"]


def as_data_set(csv, path):
    table = np.genfromtxt(csv, delimiter=",", names=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="sparsedist-data", format_version=1)
        file["label"], file["dense/price"] = table["clicked"], table["price"]
        file["ids/user"] = table["user"].astype(int)


def predictions(sd, data, model="run/model.h5", **options):
    done = sd.run("predict", model, data, "--out", "p.h5", **options)
    return read("p.h5")["prediction"], done.stdout


@pytest.mark.parametrize("trained_on", ["clicks.csv", "own.h5", "converted.h5"])
def test_text_and_data_sets_of_the_same_ids_give_the_same_answers(sd, trained_on):
    as_data_set("clicks.csv", "own.h5")
    sd.run("convert", "job.yaml", "--set", HASHED[0], "--out", "converted.h5")
    kind = "hdf5" if trained_on.endswith("h5") else "csv"
    sd.train(*HASHED, f"data.format={kind}", f"data.train={trained_on}")
    expected, said = predictions(sd, trained_on)
    assert "never saw" not in said
    for other in ("clicks.csv", "own.h5"):
        np.testing.assert_array_equal(predictions(sd, other)[0], expected)

    Path("ids.txt").write_text("7\n")
    sd.run("vectors", "run/model.h5", "user", "ids.txt", "--out", "v.h5")
    assert read("v.h5")["vectors"].any()
    if trained_on == "own.h5":
        refused = sd.run("predict", "run/model.h5", "converted.h5", "--out", "p.h5", status=2)
        assert "was made with `ids: hash`" in only_message(refused)


@pytest.mark.parametrize("sharding", ["table_wise", "row_wise", "column_wise", "data_parallel"])
def test_an_id_that_training_never_saw_reads_as_missing(sd, sharding):
    sd.train("tables.tags.rows=5000", "optimizer.tables.type=sgd", "optimizer.tables.lr=0.5")
    rows = [",a|b", "30,a|b", "49,a|new|b", "7,a|b", "7,", "7,new|newer"]
    Path("new.csv").write_text("user,tags,price\n" + "".join(f"{row},50\n" for row in rows))
    predict = ["predict", "run/model.h5", "new.csv", "--set", f"embedding.sharding={sharding}"]
    said = sd.run(*predict, "--out", "p.h5", ranks=3).stdout
    scores = read("p.h5")["prediction"]
    np.testing.assert_allclose(scores[[1, 2, 5]], scores[[0, 0, 4]], 1e-6)
    assert abs(scores[3] - scores[0]) > 1e-4
    assert "'user': 2 id(s)" in said and "'tags': 3 id(s)" in said


def test_untrained_rows_are_zeros_to_vectors_and_to_prune(sd):
    sd.train()
    sd.run("prune", "run/model.h5", "--keep", 1, "--quantize", "int4", "--out", "small.h5")
    assert "table user: 50 of 50 rows, 4 wide, 4 bits" in sd.run("show", "small.h5").stdout
    Path("ids.txt").write_text("7\n49\n")
    for model in ("run/model.h5", "small.h5"):
        sd.run("vectors", model, "user", "ids.txt", "--out", "v.h5")
        assert read("v.h5")["vectors"].any(axis=1).tolist() == [True, False]


def test_a_stored_model_keeps_its_reading_of_text(sd):
    shutil.copytree(ROOT / "tests/stored/v1", "old")
    Path("ids.txt").write_text("\u00e9\ne\u0301\nNA\n")
    sd.run("vectors", "old/checkpoint.h5", "tags", "ids.txt", "--out", "v.h5")
    composed, decomposed, missing = read("v.h5")["vectors"]
    assert (composed != decomposed).any() and not missing.any()


def test_guarded_cells_are_counted(sd):
    sd.train()
    Path("new.csv").write_text("video,user,tags,price\n-dQw4w9WgXc,1,a,5\nplain,1,a,5\n")
    said = sd.run("predict", "run/model.h5", "new.csv", "--copy", "video", "--out", "p.csv").stdout
    assert "1 cell(s) begin with an added '" in said
