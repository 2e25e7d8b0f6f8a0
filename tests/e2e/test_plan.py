"""plan, the job's plan key, and layouts on many ranks."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import ROOT, assert_same_model, only_message, read

ADAGRAD = "optimizer.tables.type=adagrad"
SYNTHETIC = """\
data: {format: synthetic, synthetic: {samples: 3072, dense: 2}}
embedding: {dim: 16, rows: 20000}
tables: {a: {ids_per_sample: 12}, b: {ids_per_sample: 3}, c: {}, d: {}, e: {rows: 30}}
model: {type: dlrm, bottom: [16], top: [8, 1]}
optimizer: {tables: {type: adagrad}}
train: {batch: 768}
checkpoint: {at_end: false}
"""


def planned_bytes(shown):
    return [
        int(line.split()[-2]) for line in shown.splitlines() if re.match(r" +\d+ +\d+ +\d+ ", line)
    ]


@pytest.mark.parametrize(
    "sharding", ["auto", "table_wise", "row_wise", "column_wise", "table_row_wise", "data_parallel"]
)
def test_planned_bytes_are_those_sent(sd, sharding):
    Path("job.yaml").write_text(SYNTHETIC)
    setting = f"embedding.sharding={sharding}"
    shown = sd.run("plan", "job.yaml", "--ranks", 3, "--set", setting).stdout
    sd.train(setting, ranks=3)
    results = read("run/results.h5")
    sent = sum(value for name, value in results.items() if name.startswith("ranks/bytes_sent/"))
    np.testing.assert_allclose(planned_bytes(shown), sent / len(results["steps/loss"]), rtol=0.05)


def test_bag_sizes_come_from_the_data(sd):
    tags = [line.split(",")[2] for line in Path("clicks.csv").read_text().splitlines()[1:]]
    mean = np.mean([len(cell.split("|")) if cell else 0 for cell in tags])
    assert re.search(rf"tags +50 +4 +{mean:.2f} ", sd.run("plan", "job.yaml").stdout)
    assert re.search(r"tags +50 +4 +1.00 ", sd.run("plan", "job.yaml", "--no-data").stdout)
    assert sorted(path.name for path in Path().iterdir()) == ["clicks.csv", "job.yaml"]

    Path("runs/job/cache").mkdir(parents=True)
    sd.run("plan", "job.yaml")
    assert "reusing 1 input" in sd.run("convert", "job.yaml").stdout


def test_a_saved_plan_is_followed(sd):
    sd.run("plan", "job.yaml", "--ranks", 2, "--out", "plan.yaml", "--set", "plan=plan.yaml")
    plan = yaml.safe_load(Path("plan.yaml").read_text())
    plan["tables"]["user"] |= {"sharding": "column_wise", "ranks": [1, 0, 1]}
    plan["tables"]["tags"] |= {"sharding": "table_row_wise", "ranks": [1, 0]}
    Path("plan.yaml").write_text(yaml.safe_dump(plan))
    sd.train(ADAGRAD, "plan=plan.yaml", ranks=2)
    results = read("run/results.h5")
    assert list(results["plan/rank"]) == [1, 0, 1, 1, 0]
    assert list(results["plan/columns"]) == [2, 1, 1, 4, 4]
    sd.train(ADAGRAD, out="alone")
    assert_same_model("run/model.h5", "alone/model.h5", tolerance=1e-3)
    Path("plan.yaml").unlink()
    sd.run("eval", "run/model.h5")


def test_a_plan_that_does_not_suit_the_job_is_refused(sd):
    flags = ["plan", "job.yaml", "--no-data", "--ranks", 4]
    sd.run(*flags, "--out", "plan.yaml", "--set", "embedding.sharding=table_row_wise")
    for more, cause in [
        (
            ["--ranks-per-node", 2],
            "plan.yaml:5: tables.user.ranks must name different ranks of one",
        ),
        (["--set", "tables.tags.rows=51"], "plan.yaml:6: tables.tags.rows is 51 in the job"),
        (["--set", "tables.user.sharding=row_wise"], "tables.user.sharding is row_wise in the job"),
        (["--set", "tables.price.dim=4"], "tables.price is missing"),
        (["--memory", "1MiB"], "more than its 1.0 MiB"),
        (["--set", "plan=job.yaml"], "job.yaml: this is no plan"),
        (["--out", "clicks.csv"], "would replace a file that is no plan"),
    ]:
        assert cause in only_message(sd.run(*flags, "--set", "plan=plan.yaml", *more, status=2))
    assert "world_size is 4, but the job has 1" in only_message(
        sd.train("plan=plan.yaml", status=2)
    )


def test_column_wise_refuses_rowwise_adagrad(sd):
    message = only_message(sd.train("tables.user.sharding=column_wise", status=2))
    assert "tables.user.sharding" in message and "rowwise_adagrad" in message


def test_mlperf_is_balanced_on_eight_gpus_and_does_not_fit_on_two(sd):
    flags = ["plan", ROOT / "jobs/mlperf-dcnv2.yaml", "--device", "gpu", "--memory", "80GiB"]
    assert "on the host, with" in sd.run(*flags, "--ranks", 2).stdout
    flags += ["--set", "embedding.store=device"]
    shown = sd.run(*flags, "--ranks", 8).stdout
    assert float(re.search(r"([\d.]+)% above the mean", shown)[1]) < 10
    assert shown == sd.run(*flags, "--ranks", 8).stdout
    message = only_message(sd.run(*flags, "--ranks", 2, "--out", "plan.yaml", status=2))
    assert "more than its 80.0 GiB" in message and "'C21'" in message and " ranks with" in message
    assert not Path("plan.yaml").exists()


def test_thirty_two_ranks_match_one(sd):
    settings = ["train.batch=48", "tables.user.sharding=row_wise", ADAGRAD]
    sd.train(*settings, out="one")
    sd.train(*settings, ranks=32)
    losses = [read(f"{run}/results.h5")["steps/loss"] for run in ("run", "one")]
    np.testing.assert_allclose(*losses, atol=1e-5)
    assert_same_model("run/model.h5", "one/model.h5", tolerance=1e-3)
