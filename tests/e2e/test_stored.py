"""Files that released versions wrote, which every later version must still read.

They lie in tests/stored, a folder for each format version. Never write one again to pass a test.
"""

import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from conftest import ENVIRONMENT, PROGRAM, ROOT, only_message, read

STORED = ROOT / "tests/stored"
MODELS = ["checkpoint", "fp32", "int8", "int4"]
CHECKPOINT_STEP = 13


@pytest.fixture(autouse=True, params=sorted(path.name for path in STORED.glob("v*")))
def stored(sd, request):
    """Copies a version's files into the current folder, and returns their own."""
    shutil.copytree(STORED / request.param, ".", dirs_exist_ok=True)
    return STORED / request.param


def numbers(path, first_column=0):
    return np.loadtxt(path, str, delimiter=",", skiprows=1, ndmin=2)[:, first_column:].astype(float)


def contents(path):
    """The type and the number of axes of every dataset, and the type of every attribute."""
    found = {}

    def add(name, item):
        for key, value in item.attrs.items():
            found[f"/{name}@{key}"] = type(value)
        if isinstance(item, h5py.Dataset):
            kind = item.dtype.kind if h5py.check_string_dtype(item.dtype) else item.dtype
            found[f"/{name}"] = kind, item.ndim

    with h5py.File(path) as file:
        add("", file)
        file.visititems(add)
    # Which libraries there are depends on the build.
    return {name: kind for name, kind in found.items() if name != "/@onednn_version"}


def assert_repeats_the_stored_run():
    now, then = read("run/results.h5"), read("results.h5")
    np.testing.assert_allclose(now["steps/loss"], then["steps/loss"], 1e-3)
    np.testing.assert_allclose(now["eval/logloss"][-1], then["eval/logloss"][-1], 1e-3)


def test_show_reads_each_file(sd):
    auc = f"AUC {read('results.h5')['eval/auc'][-1]:.4f}"
    assert auc in sd.run("show", "results.h5").stdout
    assert "/offsets/tags" in sd.run("show", "data.h5").stdout
    for model in MODELS:
        assert "every checksum matches" in sd.run("show", f"{model}.h5").stdout


@pytest.mark.parametrize("model", MODELS)
def test_a_model_gives_the_answers_that_it_gave(sd, model):
    sd.run("predict", f"{model}.h5", "ratings.csv", "--out", "p.csv", ranks=2)
    np.testing.assert_allclose(numbers("p.csv"), numbers(f"{model}.predictions.csv"), 1e-3)
    sd.run("vectors", f"{model}.h5", "item", "items.txt", "--out", "v.csv")
    np.testing.assert_allclose(numbers("v.csv", 1), numbers(f"{model}.vectors.csv", 1), 0, 1e-7)


def test_the_checkpoint_finds_its_holdout_again(sd):
    sd.run("eval", "checkpoint.h5", "--set", "data.train=ratings.csv")
    now, then = read("eval/results.h5"), read("checkpoint.h5")
    for name in ("step", "samples", "logloss", "calibration"):
        assert now[f"eval/{name}"][0] == pytest.approx(then[f"eval/{name}"][-1], 1e-3)


def test_the_checkpoint_is_pruned_to_the_same_rows(sd):
    sd.run("prune", "checkpoint.h5", "--keep", 0.5, "--out", "small.h5")
    now = read("small.h5")
    for name, then in read("fp32.h5").items():
        if name.startswith(("tables/", "dense/")):
            np.testing.assert_array_equal(now[name], then, name)


@pytest.mark.parametrize("ranks", [2, 3], ids=["its own plan", "other ranks"])
def test_the_checkpoint_resumes(sd, ranks):
    Path("run").mkdir()
    shutil.copy("checkpoint.h5", "run/model.h5")
    assert f"resuming after step {CHECKPOINT_STEP}" in sd.resume(ranks=ranks).stdout
    assert_repeats_the_stored_run()


def test_the_checkpoint_starts_a_new_run(sd):
    sd.train("train.init_from=checkpoint.h5", "train.steps=0", "data.holdout=0")
    now = read("run/model.h5")
    for name, then in read("checkpoint.h5").items():
        if name.startswith(("tables/", "dense", "data/dense/", "progress/updates")):
            np.testing.assert_array_equal(now[name], then, name)


def test_the_data_set_and_the_plan_repeat_the_run(sd):
    sd.train("data.format=hdf5", "data.train=data.h5", "plan=plan.yaml", ranks=2)
    assert_repeats_the_stored_run()
    assert list(read("run/results.h5")["plan/rank"]) == list(read("results.h5")["plan/rank"])


def test_the_report_reads_the_results(monkeypatch):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(ROOT / "apps/report")
    from sparsedist_report import ResultsError, load
    from sparsedist_report.page import render

    results = load("results.h5")
    assert results.steps["loss"].tolist() == read("results.h5")["steps/loss"].tolist()
    assert results.events_named("eviction")["step"].tolist() == [4, 8, 12, 16, 20]
    assert "Rows evicted" in render([results])

    with h5py.File("results.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ResultsError, match=r"results\.h5: format version 99 is newer"):
        load("results.h5")


def test_files_written_today_hold_all_that_the_stored_ones_do(stored):
    subprocess.run([STORED / "make.sh", PROGRAM], env=ENVIRONMENT, check=True, timeout=120)
    for then in stored.glob("*.h5"):
        assert contents(then).items() <= contents(then.name).items(), then.name
        jobs = [yaml.safe_load(read(path).get("job", "{}")) for path in (then, then.name)]
        assert jobs[0].keys() <= jobs[1].keys()


def test_the_manual_names_all_that_the_files_hold(stored):
    def as_pattern(name):
        """As in /tables/NAME/{adam_m,adam_v}."""
        name = re.sub(r"\{(.*?)\}", lambda choice: f"({choice[1].replace(',', '|')})", name)
        return re.sub(r"[A-Z]+", "[^/]+", name)

    quoted = re.findall(r"`([\w/{},.]+)`", (ROOT / "docs/formats.md").read_text())
    paths = re.compile("|".join(as_pattern(name) for name in quoted if name.startswith("/")))
    for file in stored.glob("*.h5"):
        for name in contents(file):
            path, _, attribute = name.partition("@")
            assert attribute in quoted if attribute else paths.fullmatch(path), name


def test_a_newer_version_is_refused_by_name(sd):
    for name in ("results.h5", "data.h5", "checkpoint.h5"):
        with h5py.File(name, "r+") as file:
            file.attrs["format_version"] = 99
    plan = yaml.safe_load(Path("plan.yaml").read_text()) | {"format_version": 99, "new": "key"}
    Path("plan.yaml").write_text(yaml.safe_dump(plan))

    train = ["train", "job.yaml", "--set"]
    for name, arguments in [
        ("results.h5", ["show", "results.h5"]),
        ("data.h5", ["show", "data.h5"]),
        ("data.h5", [*train, "data.train=data.h5", "--set", "data.format=hdf5"]),
        ("checkpoint.h5", ["eval", "checkpoint.h5"]),
        ("plan.yaml", [*train, "plan=plan.yaml"]),
    ]:
        message = only_message(sd.run(*arguments, status=2))
        assert all(words in message for words in (name, "is 99", "use a newer sparsedist"))
