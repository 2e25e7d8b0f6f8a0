"""bench."""

from pathlib import Path

import numpy as np
import pytest
from conftest import only_message, read

SHORT = ["bench", "job.yaml", "--warmup", 2, "--steps", 4, "--repeats", 2]


def test_each_combination_gets_a_row_that_the_file_recovers(sd):
    varied = ["--vary", "pipeline.schedule=base,sparse_dist", "--vary", "train.precision=fp32,bf16"]
    shown = sd.run(*SHORT, *varied, ranks=2).stdout
    rows = [line.split() for line in shown.splitlines() if line.startswith(("base", "sparse_dist"))]
    found = read("runs/job-bench/bench.h5")
    assert len(rows) == 4 and found["@format"] == "sparsedist-bench"
    for i, row in enumerate(rows):
        assert row[:2] == [
            found[f"vary/{key}"][i].decode() for key in ("pipeline.schedule", "train.precision")
        ]
        runs = [f"runs/{i}/{repeat}" for repeat in range(2)]
        assert [list(found[f"{run}/samples"]) for run in runs] == [[32, 32]] * 2
        rate = np.median([64 / found[f"{run}/seconds"].max() for run in runs])
        assert found["summary/samples_per_second"][i] == pytest.approx(rate)
        assert float(row[2]) == pytest.approx(rate, abs=1)
        steps = [found[f"{run}/step_seconds"].max(axis=0) for run in runs]
        assert found["summary/p99_step_seconds"][i] == pytest.approx(np.quantile(steps, 0.99))
    losses = [found[f"runs/{i}/0/loss"] for i in range(3)]
    assert np.array_equal(losses[0], losses[2]) and not np.array_equal(losses[0], losses[1])
    sd.run("show", "runs/job-bench/bench.h5")


def test_a_refused_combination_leaves_the_others_to_run(sd):
    varied = [
        "--vary",
        "embedding.sharding=column_wise,row_wise",
        "--vary",
        "model.top=[4, 1],oops",
    ]
    shown = sd.run(*SHORT, *varied, "--out", "out", ranks=2).stdout
    found = read("out/bench.h5")
    assert list(found["vary/model.top"]) == [b"[4, 1]", b"oops"] * 2
    assert [bool(error) for error in found["summary/error"]] == [True, True, False, True]
    assert list(np.isnan(found["summary/samples_per_second"])) == [True, True, False, True]
    assert shown.count("not run") == 3 and "rowwise_adagrad" in shown


@pytest.mark.parametrize(
    ("flag", "cause"), [("train.bacth=1,2", "train.bacth"), ("train.batch", "expected KEY=A,B")]
)
def test_nothing_to_run_is_an_error(sd, flag, cause):
    assert cause in only_message(sd.run(*SHORT, "--vary", flag, status=2))
    assert not Path("runs").exists()
