"""Side tables, line formats, classes and times, from a job's keys through to a stored model."""

import csv
import gzip
import json
import re
from pathlib import Path

import yaml
from conftest import JOB, ROOT, losses, only_message, read


def clicks():
    with open("clicks.csv") as file:
        return list(csv.DictReader(file))


def write_table(path, rows):
    with open(path, "w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def predictions(sd, data, model="run/model.h5", **options):
    sd.run("predict", model, data, "--out", "scores.csv", "--overwrite", **options)
    return Path("scores.csv").read_text()


def test_a_join_trains_and_predicts_as_the_joined_file_does(sd):
    users = {str(u): {"user": u, "age": 20 + u, "taste": f"{u % 2} {u % 3}"} for u in range(18)}
    write_table("users.csv", list(users.values()))
    absent = {"age": "", "taste": ""}
    write_table("joined.csv", [row | users.get(row["user"], absent) for row in clicks()])
    dense = "data.dense={age: standard, taste: {vector: 2, transform: log}}"
    expected = losses(sd, dense, "data.train=joined.csv", ranks=2)
    scores = predictions(sd, "joined.csv")

    # PyYAML reads `on` as true, and writes it so.
    job = yaml.safe_load(JOB.replace("data:\n", "data:\n  join: [{path: users.csv, on: user}]\n"))
    Path("job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
    assert losses(sd, dense, ranks=2) == expected
    assert predictions(sd, "clicks.csv") == scores
    sd.run("eval", "run/model.h5", "--set", "metrics.segments=[age]")

    sd.run("convert", "job.yaml", "--set", dense, "--out", "all.h5", ranks=3)
    assert losses(sd, dense, "data.format=hdf5", "data.train=all.h5", ranks=2) == expected
    assert predictions(sd, "clicks.csv") == scores

    write_table("users.csv", [*users.values(), users["3"]])
    message = only_message(sd.train(dense, out="other", ranks=3, status=2))
    assert "users.csv:20" in message and "users.csv:5" in message


def test_json_lines_train_and_predict_as_csv_does(sd):
    with gzip.open("clicks.jsonl.gz", "wt") as file:
        for row in clicks():
            values = {"price": float(row["price"]), "tags": row["tags"].split("|")}
            print(json.dumps(row | values), file=file)
    expected = losses(sd)
    assert predictions(sd, "clicks.jsonl.gz") == predictions(sd, "clicks.csv")
    assert losses(sd, "data.format=jsonl", "data.train=clicks.jsonl.gz") == expected


def test_libsvm_and_libffm_need_no_tables(sd):
    job = yaml.safe_load(JOB) | {"model": {"type": "dlrm", "top": [8, 1]}}
    del job["tables"]
    job["embedding"]["split"] = "|"
    job["data"] = {"format": "libsvm", "train": "in.txt", "holdout": 0.2}
    Path("job.yaml").write_text(yaml.safe_dump(job))
    weighted = ["embedding.weighted=true", "embedding.ids=modulo"]
    as_csv = [*weighted, "data.format=csv", "data.label.column=y", "data.train=in.csv"]
    for line, tables, cells in [
        ("{clicked} {user}:1 30:0.5\n", "features", "{clicked},{user}|30:0.5\n"),
        ("{clicked} 0:{user}:1 1:30:0.5\n", "0,1", "{clicked},{user},30:0.5\n"),
    ]:
        Path("in.txt").write_text("".join(line.format(**row) for row in clicks()))
        Path("in.csv").write_text(f"y,{tables}\n" + "".join(cells.format(**r) for r in clicks()))
        assert losses(sd, *as_csv, f"tables=[{tables}]") == losses(sd)
        assert predictions(sd, "in.txt") == predictions(sd, "in.csv")


def test_a_model_keeps_the_classes_that_training_found(sd):
    rows = [row | {"size": f"s{9 + int(row['user']) % 2}"} for row in clicks()]
    write_table("clicks.csv", rows)
    write_table("fewer.csv", [row for row in rows if row["size"] != "s9"])
    write_table("more.csv", [*rows[:5], rows[5] | {"size": "xl"}])
    graph = "{u: {op: lookup, table: user}, size: {op: linear, in: u, width: 2}}"
    task = ["tasks.size.type=multiclass", "data.label=null"]
    task.append(f"model={{type: custom, graph: {graph}}}")
    sd.train(*task)
    sd.resume(*task, "train.epochs=2")
    sd.train(*task, "train.init_from=run/model.h5", "data.train=fewer.csv", out="tuned")
    for model in ("run/model.h5", "tuned/model.h5"):
        stored = yaml.safe_load(read(model)["job"])
        assert stored["tasks"]["size"]["classes"] == ["s9", "s10"]
    message = only_message(sd.run("eval", "run/model.h5", "more.csv", ranks=2, status=2))
    assert "more.csv:7: column 'size'" in message and "'xl'" in message


def test_a_holdout_by_time_is_the_tail_of_the_sorted_file(sd):
    rows = [row | {"day": f"2024-01-{1 + i // 10:02}"} for i, row in enumerate(clicks())]
    expected = losses(sd)
    write_table("mixed.csv", rows[160:180] + rows[:160] + rows[180:])
    by_time = ["data.train=mixed.csv", "data.events.time=day", "data.holdout_by=time"]
    assert losses(sd, *by_time) == expected
    sd.run("eval", "run/model.h5", ranks=2)
    predictions(sd, "clicks.csv")
    assert len(losses(sd, *by_time, "data.holdout=null", "data.holdout_by=null")) == 13
    assert "data.events.time" in only_message(sd.train(by_time[2], out="other", status=2))


def test_the_manuals_join_is_a_valid_job(sd):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/data.md").read_text(), re.S)[1]
    Path("job.yaml").write_text(example + JOB[JOB.index("model:") :])
    Path("ratings.dat").write_text("1::7::5::100\n2::7::1::50\n")
    Path("users.dat").write_text("1::F::25::10::48067\n")
    Path("movies.csv").write_text("movie,genres\n7,Drama|War\n")
    assert "1 of 2 rows have no match" in sd.train().stdout
