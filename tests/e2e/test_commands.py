"""eval, predict, vectors, plan and show."""

import csv
from pathlib import Path

import numpy as np
import pytest
from conftest import exact_auc, only_message, read, snapshot, write_clicks


def test_version_and_help(sd):
    assert sd.run("--version").stdout.startswith("sparsedist 0.")
    assert "--resume" in sd.run("train", "--help").stdout


def test_eval_repeats_the_runs_last_evaluation_on_other_ranks(sd):
    sd.train(ranks=2)
    sd.run("eval", "run/model.h5", "--set", "embedding.sharding=row_wise", ranks=3)
    trained, again = read("run/results.h5"), read("run/eval/results.h5")
    assert set(again["plan/sharding"]) == {b"row_wise"} and again["ranks/host"].shape == (3,)
    for name in ("step", "samples", "auc", "logloss", "ne", "calibration"):
        assert again[f"eval/{name}"] == pytest.approx(trained[f"eval/{name}"], abs=1e-4)


def test_eval_and_predict_refuse_to_replace_what_matters(sd):
    sd.train()
    before = snapshot()
    for arguments, words in [
        (["eval", "run/model.h5", "--out", "run"], "earlier run"),
        (["eval", "run/model.h5", "--set", "tables.user.ids=hash"], "tables.user.ids"),
        (["predict", "run/model.h5", "clicks.csv", "--out", "run/model.h5"], "would replace"),
        (["predict", "run/model.h5", "clicks.csv", "--out", "./clicks.csv"], "would replace"),
        (["predict", "run/model.h5", "c*.csv", "--out", "clicks.csv"], "would replace"),
        (["predict", "run/model.h5", "clicks.csv", "--out", "p.txt"], ".csv or .h5"),
        (["predict", "run/model.h5", "clicks.csv", "--out", "p.csv", "--copy", "nope"], "nope"),
    ]:
        assert words in only_message(sd.run(*arguments, status=2))
    assert snapshot() == before and not list(Path().glob("p.*"))


def test_predictions_keep_their_order_and_agree_with_eval(sd):
    sd.train("train.epochs=3")
    labels = write_clicks("new.csv", 101, seed=1)
    lines = Path("new.csv").read_text().splitlines()
    notes = ["note", *(f"=row {i}" for i in range(101))]
    unlabelled = [f"{line.partition(',')[2]},{note}" for line, note in zip(lines, notes)]
    Path("unlabelled.csv").write_text("\n".join(unlabelled))

    predict = ["predict", "run/model.h5", "unlabelled.csv", "--copy", "note", "--out"]
    sd.run(*predict, "one.csv")
    sd.run(*predict, "three.h5", ranks=3)
    one = list(csv.DictReader(Path("one.csv").read_text().splitlines()))
    three = read("three.h5")
    assert [row["note"] for row in one] == ["'" + note for note in notes[1:]]
    assert [note.decode() for note in three["note"]] == notes[1:]
    np.testing.assert_allclose([float(row["prediction"]) for row in one], three["prediction"], 1e-5)
    assert not list(Path().glob("*cache*"))

    sd.run("eval", "run/model.h5", "new.csv", "--out", "scores", ranks=2)
    auc = read("scores/results.h5")["eval/auc"][0]
    assert auc == pytest.approx(exact_auc(labels, three["prediction"]), abs=1e-4) and auc > 0.7


def test_auc_pools_tied_scores_over_unequal_ranks(sd):
    # No layers: a matrix product may round equal samples differently in batches of different sizes.
    only_a_lookup = "{type: custom, graph: {logit: {op: lookup, table: user}}}"
    sd.train(f"model={only_a_lookup}", "embedding.dim=1")
    rows = [f"{int(i % 3 == 0)},{i % 2},a,50" for i in range(17)]
    Path("ties.csv").write_text("\n".join(["clicked,user,tags,price", *rows]))
    sd.run("predict", "run/model.h5", "ties.csv", "--out", "p.h5")
    sd.run("eval", "run/model.h5", "ties.csv", ranks=3)
    expected = exact_auc(np.arange(17) % 3 == 0, read("p.h5")["prediction"])
    assert read("run/eval/results.h5")["eval/auc"][0] == pytest.approx(expected, abs=1e-4)


def test_plan_needs_no_data_and_no_cluster(sd):
    Path("clicks.csv").unlink()
    shown = sd.run(
        "plan", "job.yaml", "--ranks", 5, "--set", "tables.user.sharding=row_wise"
    ).stdout
    assert "dense_forward" in shown and "top.0" in shown
    assert "5 shards of up to 10 rows" in shown


def test_show_summarises_each_kind_of_file(sd):
    sd.train()
    auc = f"AUC {read('run/results.h5')['eval/auc'][0]:.4f}"
    results, model = (sd.run("show", f"run/{name}.h5").stdout for name in ("results", "model"))
    assert auc in results and "dense_backward" in results
    assert auc in model and "float32 [50, 4]" in model
    sd.run("convert", "job.yaml", "--out", "data.h5")
    assert "sparsedist-data" in sd.run("show", "data.h5").stdout
    assert "not an HDF5 file" in only_message(sd.run("show", "job.yaml", status=2))


def test_new_files_are_read_as_the_training_files_were(sd):
    Path("bare.txt").write_text(Path("clicks.csv").read_text().partition("\n")[2])
    sd.train("data.train={path: bare.txt, columns: [clicked, user, tags, price]}")
    sd.run("predict", "run/model.h5", "bare.txt", "--out", "bare.h5")
    sd.run("predict", "run/model.h5", "clicks.csv", "--out", "named.h5", "--set", "data.columns=")
    np.testing.assert_array_equal(read("bare.h5")["prediction"], read("named.h5")["prediction"])


def test_a_model_of_text_reads_the_converted_file_too(sd):
    sd.train()
    sd.run("convert", "job.yaml", "--out", "clicks.h5")
    sd.run("predict", "run/model.h5", "clicks.csv", "--out", "text.h5")
    assert not sd.run("predict", "run/model.h5", "clicks.h5", "--out", "converted.h5").stderr
    np.testing.assert_array_equal(read("text.h5")["prediction"], read("converted.h5")["prediction"])


def test_a_model_of_synthetic_data_reads_files_of_its_columns(sd):
    Path("job.yaml").write_text(
        "data: {format: synthetic, synthetic: {samples: 200, dense: 1}, holdout: 0.2}\n"
        "tables: {a: {rows: 50, dim: 4}}\nmodel: {bottom: [4], top: [1]}\ntrain: {batch: 16}\n"
    )
    sd.train()
    sd.run("convert", "job.yaml", "--out", "drawn.h5")
    drawn = read("drawn.h5")
    rows = zip(drawn["label"], drawn["dense/I1"], drawn["ids/a"], strict=True)
    Path("drawn.csv").write_text("label,I1,a\n" + "".join(f"{y},{x},{a}\n" for y, x, a in rows))

    assert not sd.run("predict", "run/model.h5", "drawn.h5", "--out", "p.h5").stderr
    sd.run("eval", "run/model.h5", "drawn.csv", ranks=2)
    expected = exact_auc(drawn["label"], read("p.h5")["prediction"])
    assert read("run/eval/results.h5")["eval/auc"][0] == pytest.approx(expected, abs=1e-4)

    Path("ids.txt").write_text("7\n")
    vectors = ["vectors", "run/model.h5", "a", "ids.txt", "--out", "v.h5"]
    assert not sd.run(*vectors).stderr
    assert (read("v.h5")["vectors"] == read("run/model.h5")["tables/a/weights"][7]).all()


def test_vectors_of_raw_ids(sd):
    sd.train()
    model = read("run/model.h5")
    Path("ids.txt").write_bytes(b"\xef\xbb\xbf7\r\n\r\n 3.0 \r\nNA\r\n")
    sd.run("vectors", "run/model.h5", "user", "ids.txt", "--out", "v.csv", ranks=2)
    header, *rows = csv.reader(Path("v.csv").read_text().splitlines())
    assert header == ["id", "v0", "v1", "v2", "v3"] and [r[0] for r in rows] == ["7", "3.0", "NA"]
    expected = [*model["tables/user/weights"][[7, 3]], np.zeros(4)]
    np.testing.assert_array_equal(np.float32([row[1:] for row in rows]), expected)

    Path("tags.txt").write_text("\n".join("abcdef"))
    sd.run("vectors", "run/model.h5", "tags", "tags.txt", "--out", "v.h5")
    trained = model["tables/tags/weights"][model["tables/tags/rowwise_adagrad_sum"] > 0]
    assert set(map(bytes, read("v.h5")["vectors"])) == set(map(bytes, trained))

    for table, words in [("user", "tags.txt:1: "), ("users", "'user'")]:
        refused = sd.run("vectors", "run/model.h5", table, "tags.txt", "--out", "x.h5", status=2)
        assert words in only_message(refused)
