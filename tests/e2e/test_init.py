"""A small flaw in a file does not make `init` print a poor job."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import exact_auc, losses, only_message, read

ROWS = 6000


def columns():
    random = np.random.default_rng(0)
    user, item = random.integers(1000, 1300, ROWS), random.integers(60, size=ROWS)
    price = np.round(random.uniform(1, 3000, ROWS), 2)
    logit = 1.5 * random.normal(size=1300)[user] + random.normal(size=60)[item] + 1 - price / 1500
    clicked = (random.random(ROWS) < 1 / (1 + np.exp(-logit))).astype(int)
    table = {"customer": user, "sku": item, "price": price, "clicked": clicked}
    return {name: list(map(str, values)) for name, values in table.items()}


def write(table, delimiter=",", encoding="utf-8", end=""):
    lines = [table.keys(), *zip(*table.values())]
    text = "".join(delimiter.join(cells) + "\n" for cells in lines)
    Path("log.csv").write_text(text + end, encoding=encoding)


def init(sd, *flags, data="log.csv"):
    """The job, which also becomes job.yaml."""
    Path("job.yaml").write_text(sd.run("init", data, "--label", "clicked", *flags).stdout)
    return yaml.safe_load(Path("job.yaml").read_text())


def refusal(sd, *flags):
    return only_message(sd.run("init", "log.csv", "--label", "clicked", *flags, status=2))


def test_ids_are_told_by_their_values(sd):
    table = columns()
    random = np.random.default_rng(1)
    table["age"] = [str(int(random.normal(40 + 5 * int(y), 12))) for y in table["clicked"]]
    table["visits"] = [str(int(np.exp(random.normal(2, 1.5)))) for _ in range(ROWS)]
    write(table)
    job = init(sd)
    assert list(job["tables"]) == ["customer", "sku"]
    assert list(job["data"]["dense"]) == ["price", "age", "visits"]
    assert job["tables"]["customer"]["rows"] >= 50 * 300


def test_other_spellings_of_a_file_give_the_clean_ones_losses(sd):
    def result(**options):
        init(sd, **options)
        return losses(sd, "train.steps=20")

    table = columns()
    write(table)
    clean = result()
    with zipfile.ZipFile("log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("log.csv")
    assert result(data="log.zip") == clean
    write(table, "\t", "utf-16", end="Total\t\t1009710\t9459\n")
    assert result() == clean
    for spell in [
        lambda text: text.replace(".", ","),
        lambda text: f"${float(text):,.2f}",
        lambda text: f"{float(text):,.2f}".translate(str.maketrans(".,", ",.")),
    ]:
        write(table | {"price": list(map(spell, table["price"]))}, ";")
        assert result() == clean


def test_odd_cells_are_missing_numbers_and_a_copy_of_the_label_is_left_out(sd):
    table = columns()
    table["price"][-3:] = ["#DIV/0!", "inf", "n/a"]
    table["price"][::10] = ["unknown"] * (ROWS // 10)
    table["answer"] = ["ab"[int(label)] for label in table["clicked"]]
    write(table)
    job = init(sd)
    assert "price" in job["data"]["dense"] and list(job["data"]["missing"]) == ["price"]
    assert "answer" not in job["tables"]
    sd.train("train.steps=1")


def test_another_encoding_is_named_and_then_read(sd):
    write(columns() | {"name": ["Ann", "Bo"] * (ROWS // 2 - 1) + ["José"] * 2}, encoding="cp1252")
    assert f"log.csv:{ROWS}: column 'name'" in refusal(sd) and "data.encoding" in refusal(sd)
    assert "name" in init(sd, "--set", "data.encoding=cp1252")["tables"]
    sd.train("train.steps=1")


def test_the_whole_of_a_sorted_file_counts(sd):
    early, late = "DE,a,no\n" * 800_000, "FR,b,yes\nDE,a,yes\n" * 50_000
    Path("log.csv").write_text("country,site,clicked\n" + early + late)
    job = init(sd)
    assert job["data"]["label"]["positive"] == ["yes"] and "country" in job["tables"]
    Path("log.csv").write_text("country,site,clicked\n" + early)
    assert "only one value" in refusal(sd)


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [("clicked", "ignored", "clicked"), ("N", "Y", "y"), ("cat", "dog", None)],
)
def test_a_labels_side_is_known_or_asked_for(sd, common, rare, positive):
    write(columns() | {"clicked": [common, common, rare] * (ROWS // 3)})
    if not positive:
        assert "--positive" in refusal(sd) and "'dog' (2000)" in refusal(sd)
    label = init(sd, *([] if positive else ["--positive", rare]))["data"]["label"]
    assert label["positive"] == [positive or rare]
    sd.train("train.steps=1")


def test_a_time_orders_the_holdout_and_row_numbers_and_leaks_are_left_out(sd):
    table = columns()
    random = np.random.default_rng(2)
    labels = np.array(table["clicked"], int)
    table["line"] = [str(5 * row) for row in range(ROWS)]
    table["at"] = list(map(str, random.integers(1_700_000_000, 1_701_000_000, ROWS)))
    table["joined"] = [f"2020-01-{day:02}" for day in random.integers(1, 29, ROWS)]
    table["stars"] = list(map(str, 3 * labels + random.integers(1, 4, ROWS)))
    table["seconds"] = list(map(str, 30 * (labels + random.random(ROWS))))
    table["paid"] = [str(random.integers(500)) if label else "" for label in labels]
    write(table)
    job = init(sd)
    assert job["data"]["holdout_by"] == "time" and job["data"]["events"] == {"time": "at"}
    assert list(job["data"]["dense"]) == ["price", "joined"]
    assert list(job["tables"]) == ["customer", "sku"]
    assert len(losses(sd, "data.holdout=null", "data.holdout_by=null", "train.steps=3")) == 3

    job = init(sd, "--dense", "stars,at", "--ids", "price", "--drop", "sku,joined")
    assert list(job["data"]["dense"]) == ["at", "stars"] and "events" not in job["data"]
    assert list(job["tables"]) == ["customer", "price"]
    assert "no column 'shop'" in refusal(sd, "--drop", "shop")


def test_a_column_that_tells_nothing_is_held_down_harder(sd):
    noise = np.random.default_rng(3).integers(300, size=ROWS)
    write(columns() | {"noise": [f"n{value}" for value in noise]})
    tables = init(sd)["tables"]
    assert tables["noise"]["penalty"] >= 16 and tables["customer"]["penalty"] <= 1


def test_several_targets_become_tasks_that_learn(sd):
    table = columns()
    price = np.array(table["price"], float)
    spent = price * np.random.default_rng(4).uniform(0.5, 1.5, ROWS)
    table["spent"] = ["?" if row % 5 == 0 else f"{spent[row]:.2f}" for row in range(ROWS)]
    table["shelf"] = [("low", "mid", "top")[int(sku) % 3] for sku in table["sku"]]
    write(table)
    job = init(sd, "--regress", "spent", "--label", "shelf", "--set", "train.epochs=2")
    types = {name: task["type"] for name, task in job["tasks"].items()}
    assert types == {"clicked": "binary", "shelf": "multiclass", "spent": "regression"}
    assert job["train"]["epochs"] == 2 and job["model"]["type"] == "mmoe"
    for model in ("mmoe", "ple"):
        sd.train(f"model.type={model}", "model.batch_norm=true", out=model, ranks=2)
        results = read(f"{model}/results.h5")
        assert results["tasks/clicked/auc"][-1] > 0.75
        assert results["tasks/shelf/accuracy"][-1] > 0.95
        assert results["tasks/spent/rmse"][-1] < 0.7 * spent.std()


def test_json_lines_and_side_tables_are_read_too(sd):
    table = columns()
    rows = [dict(zip(table, map(float, cells))) for cells in zip(*table.values())]
    for i, row in enumerate(rows):
        row |= {"tags": ["a", f"t{i % 4}"], "taste": [i % 7 / 8, 0.5]}
    Path("log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("skus.csv").write_text("sku,brand\n" + "".join(f"{i},b{i % 5}\n" for i in range(60)))
    job = init(sd, "--set", "data.join=[{path: skus.csv, on: sku}]", data="log.jsonl")
    assert set(job["tables"]) == {"customer", "sku", "tags", "brand"}
    assert job["data"]["dense"]["taste"]["vector"] == 2
    sd.train()
    sd.run("predict", "run/model.h5", "log.jsonl", "--out", "scores.h5")
    assert exact_auc(np.array(table["clicked"], int), read("scores.h5")["prediction"]) > 0.8


def events(users=60):
    """Each user walks through the items in order. The rows are shuffled."""
    random = np.random.default_rng(2)
    rows = [
        {
            "who": f"u{user}",
            "film": (film := (7 * user + place) % 40),
            "at": f"2024-03-{place + 1:02} 09:{user:02}:00",
            "stars": random.integers(1, 6),
            "age": 20 + user % 9,
            "genre": "abcd"[film % 4],
            "code": f"f{film}",
        }
        for user in range(users)
        for place in range(12)
    ]
    random.shuffle(rows)
    return {name: [str(row[name]) for row in rows] for name in rows[0]}


def init_log(sd, *flags):
    done = sd.run("init", "log.csv", "--user", "who", "--item", "film", *flags)
    Path("job.yaml").write_text(done.stdout)
    return yaml.safe_load(done.stdout), done.stderr


def test_a_log_with_times_gives_a_sequence_model_that_finds_the_next_item(sd):
    table = events()
    write(table)
    job, warnings = init_log(sd, "--time", "at")
    assert (job["model"]["type"], job["data"]["holdout_by"], warnings) == ("hstu", "last", "")
    assert list(job["tables"]) == ["film", "genre"]
    assert list(job["data"]["dense"]) == ["age"]
    assert job["tables"]["film"]["ids"] == "index"
    sd.train("train.epochs=25")

    write({name: table[name] for name in ["who", "film", "at", "age"]})
    sd.run("recommend", "run/model.h5", "log.csv", "--k", 1, "--out", "best.csv")
    best = [line.split(",") for line in Path("best.csv").read_text().splitlines()[1:]]
    assert sum(int(film) == (7 * int(who[1:]) + 12) % 40 for who, _, film, _ in best) > 50

    write(table)
    everything = ["data.holdout=null", "data.holdout_by=null"]
    sd.train("train.steps=2", "model.type=two_tower", *everything, out="towers")


def test_a_log_of_baskets_gives_a_model_that_finds_what_a_user_buys_again(sd):
    random = np.random.default_rng(0)
    usual = [random.choice(200, 6, replace=False) for _ in range(100)]
    rows = [
        (user, item, f"2024-03-{day:02}")
        for day in range(1, 11)
        for user, own in enumerate(usual)
        for item in sorted({*random.choice(own, 3), *random.choice(200, 3)})
    ]
    write({name: list(map(str, cells)) for name, cells in zip(["who", "film", "at"], zip(*rows))})
    job, _ = init_log(sd, "--time", "at")
    assert (job["model"]["type"], job["data"]["holdout_by"]) == ("hstu", "time")
    assert "--keep-seen" in Path("job.yaml").read_text()
    sd.train("train.refit=false", "metrics.keep_seen=true")
    sd.run("recommend", "run/model.h5", "log.csv", "--k", 3, "--keep-seen", "--out", "best.csv")
    best = [line.split(",") for line in Path("best.csv").read_text().splitlines()[1:]]
    assert np.mean([int(film) in usual[int(who)] for who, _, film, _ in best]) > 0.6


def test_a_log_without_a_named_time_gives_two_towers(sd):
    table = events()
    write(table | {"film": [f"{int(film):03}" for film in table["film"]]})
    job, warnings = init_log(sd)
    assert (job["model"]["type"], job["data"]["holdout"]) == ("two_tower", 0.2)
    assert "--time would give a sequence model" in warnings
    assert list(job["tables"]) == ["who", "film", "genre"]
    assert job["tables"]["film"]["ids"] == "hash"
    assert job["tables"]["film"]["collision_free"]
    sd.train("train.steps=2")
    sd.train("train.steps=2", "model.type=sasrec", out="sequences")
    assert init_log(sd, "--set", "model.type=sasrec")[0]["data"]["holdout_by"] == "last"


def test_a_log_with_targets_gives_din(sd):
    write(events())
    job, _ = init_log(sd, "--regress", "stars")
    assert job["model"]["type"] == "din"
    assert job["data"]["events"] == {"user": "who", "item": "film", "time": "at"}
    assert job["data"]["history"]["film_history"]["of"] == "film"
    sd.train("train.steps=2")


def test_a_logs_flags_are_checked(sd):
    write(events())
    for flags, cause in [
        (["--user", "who"], "both --user and --item"),
        (["--user", "who", "--item", "flim"], "there is no column 'flim'"),
        (["--user", "who", "--item", "who"], "twice"),
        (["--user", "who", "--item", "film", "--time", "genre"], "but one has 'a'"),
    ]:
        assert cause in only_message(sd.run("init", "log.csv", *flags, status=2))
