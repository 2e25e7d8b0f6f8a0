"""By default no work is lost, no file replaced, and no evaluation sees the answer."""

import os
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import (
    ENVIRONMENT,
    assert_same_model,
    checkpoint,
    only_message,
    read,
    snapshot,
    wait_for_training,
    wait_until,
    write_clicks,
)

OVERFITTING = ["train.epochs=25", "optimizer.tables.lr=0.5"]


def test_a_command_replaces_only_its_own_kind_of_output(sd):
    sd.train()
    write_clicks("new.csv", seed=1)
    Path("ids.txt").write_text("7\n")
    model = "run/model.h5"
    commands = {
        "p.csv": ["predict", model, "new.csv"],
        "p.h5": ["predict", model, "new.csv"],
        "v.csv": ["vectors", model, "user", "ids.txt"],
        "small.h5": ["prune", model, "--keep", 0.5, "--eval"],
        "data.h5": ["convert", "job.yaml"],
    }
    for out, command in commands.items():
        for _ in range(2):
            sd.run(*command, "--out", out)
    before = snapshot("."), snapshot()
    for out, command in commands.items():
        others = [
            name for name in commands if name != out and Path(name).suffix == Path(out).suffix
        ]
        for precious in [others[0], "clicks.csv" if out.endswith("csv") else model]:
            assert "would replace" in only_message(sd.run(*command, "--out", precious, status=2))
    assert (snapshot("."), snapshot()) == before
    Path("mine.csv").write_text("user,truth,prediction\n7,1,0.5\n")
    sd.run(*commands["p.csv"], "--out", "mine.csv", status=2)
    Path("mine.csv").write_text("id,v0,v1,note\n7,0.5,0.25,a regular\n")
    sd.run(*commands["v.csv"], "--out", "mine.csv", status=2)
    sd.run(*commands["p.csv"], "--out", "p.csv", "--copy", "user")
    sd.run(*commands["p.csv"], "--out", "p.csv")
    sd.run(*commands["p.csv"], "--out", "v.csv", "--overwrite")
    assert Path("v.csv").read_text() == Path("p.csv").read_text()


def test_a_second_eval_or_bench_keeps_the_first_ones_results(sd):
    sd.train()
    write_clicks("new.csv", 77, seed=1)
    sd.run("eval", "run/model.h5")
    assert "results.1.h5" in sd.run("eval", "run/model.h5", "new.csv").stdout
    assert [read(f"run/eval/results{n}.h5")["eval/samples"][0] for n in (".1", "")] == [40, 77]
    for steps in (1, 2):
        sd.run("bench", "job.yaml", "--steps", steps, "--repeats", 1, "--out", "b")
    assert [read(f"b/bench{n}.h5")["@steps"] for n in (".1", "")] == [1, 2]


def test_a_run_saves_itself_and_a_killed_one_says_so(sd):
    job = sd.start("train.eval_every=1e9")
    wait_until(Path("run/model.h5").exists, job)
    assert "running" in sd.run("show", "run/results.h5").stdout
    job.kill()
    job.wait()
    assert "killed" in sd.run("show", "run/results.h5").stdout
    assert read("run/model.h5")["progress/steps"] > 0


def test_ctrl_c_saves_and_stops(sd):
    job = sd.start()
    wait_for_training(job)
    job.send_signal(signal.SIGINT)
    assert job.wait(120) == 75 and read("run/results.h5")["@status"] == "stopped"


@pytest.mark.parametrize("cap", ["null", 20])
def test_the_model_is_the_best_one_and_the_run_resumes_from_the_last(sd, cap):
    settings = [*OVERFITTING, f"train.eval_samples={cap}"]
    sd.train(*settings, out="unbroken")
    results = read("unbroken/results.h5")
    best = results["eval/logloss"][:-1].argmin()
    assert read("unbroken/model.h5")["progress/steps"] == results["eval/step"][best] < 200
    assert (
        f"step {results['eval/step'][best]}, which" in sd.run("show", "unbroken/results.h5").stdout
    )

    sd.train(*settings, "train.steps=200")
    assert "resuming after step 200" in sd.resume(*settings).stdout
    for name in ("model.h5", "last.h5"):
        assert_same_model(f"run/{name}", f"unbroken/{name}")


@pytest.mark.parametrize("has_best", [True, False])
def test_a_run_of_the_first_release_keeps_its_best_model_on_resuming(sd, has_best):
    overfitting = [*OVERFITTING, "train.patience=99"]
    sd.train(*overfitting)
    os.replace("run/last.h5", "run/model.h5")
    for name in ("model", "best"):
        with h5py.File(f"run/{name}.h5", "r+") as file:
            del file["best"]
    if not has_best:
        os.remove("run/best.h5")
    kept = Path("run/best.h5" if has_best else "run/model.h5").read_bytes()
    sd.resume(*overfitting, "train.epochs=30", ranks=2)
    assert Path("run/model.h5").read_bytes() == kept
    assert read("run/last.h5")["progress/steps"] == len(read("run/results.h5")["steps/loss"])


def test_an_overwriting_run_leaves_the_old_one_whole_or_wholly_gone(sd):
    sd.train(*OVERFITTING)
    before = snapshot()
    diverging = "optimizer.dense={type: sgd, lr: 1e30, weight_decay: 1}"
    sd.train(diverging, flags=["--overwrite"], ranks=2, status=1)
    assert snapshot() == before
    sd.train("train.steps=2", flags=["--overwrite"])
    assert read(checkpoint())["progress/steps"] == 2 and not Path("run/last.h5").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["convert", "predict"])
def test_an_interrupted_command_leaves_nothing_for_long(sd, command, number):
    sd.train()
    header, rows = Path("clicks.csv").read_text().split("\n", 1)
    Path("large.csv").write_text(header + "\n" + rows * 20_000)
    arguments = {
        "convert": ["convert", "job.yaml", "--set", "data.train=large.csv"],
        "predict": ["predict", "run/model.h5", "large.csv", "--copy", "tags"],
    }[command]
    job = subprocess.Popen(sd.command([*arguments, "--out", "out/a.h5"], 1), env=ENVIRONMENT)
    sd.started.append(job)
    wait_until(lambda: any(Path().glob("out/*.cache/*")), job)
    job.send_signal(number)
    assert job.wait(120) == -number
    assert bool(os.listdir("out")) == (number == signal.SIGKILL)
    sd.run("convert", "job.yaml", "--out", "out/b.h5")
    assert os.listdir("out") == ["b.h5"]


def test_a_holdout_that_has_shifted_is_refused(sd):
    sd.train()
    shifted = sd.run("eval", "run/model.h5", "--set", "data.holdout=0.5", status=2)
    assert "trained on rows of this holdout" in only_message(shifted)
    header, _, *rows = Path("clicks.csv").read_text().splitlines()
    Path("clicks.csv").write_text("\n".join([header, *rows]))
    for command in (["eval"], ["prune", "--keep", 1, "--eval", "--out", "small.h5"]):
        assert "holdout is lost" in only_message(sd.run(*command, "run/model.h5", status=2))


def test_no_file_is_both_trained_on_and_evaluated(sd):
    def trained_samples(*settings):
        done = sd.train(*settings, flags=["--overwrite"])
        assert "left out of training" in done.stderr
        return read("run/results.h5")["steps/samples"].sum()

    write_clicks("day_1.csv", 50, seed=1)
    write_clicks("day_2.csv", 30, seed=2)
    assert trained_samples("data.train=day_*.csv", "data.eval=day_2.csv", "data.holdout=0") == 50
    assert trained_samples("data.train=[day_1.csv, ./day_1.csv]") == 40
    same = sd.train("data.eval=clicks.csv", "data.holdout=0", out="same", status=2)
    assert "data.holdout" in only_message(same)
    leak = sd.train("tables.clicked={}", out="leak", status=2)
    assert "see the answer" in only_message(leak)


def test_a_data_set_or_an_archive_whose_bytes_changed_is_refused(sd):
    sd.run("convert", "job.yaml", "--out", "good.h5", ranks=2)
    good = Path("good.h5").read_bytes()
    for path in ("/label", "/dense/price", "/ids/user", "/ids/tags"):
        with h5py.File("good.h5") as file:
            at = file[path].id.get_offset() + 40
        Path("bad.h5").write_bytes(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :])
        done = sd.train("data.format=hdf5", "data.train=bad.h5", status=2)
        assert f"{path} does not match its checksum" in only_message(done)

    np.save("day_dense.npy", np.ones((500, 13), np.float32))
    np.save("day_labels.npy", np.arange(500) % 2)
    np.savez("day_sparse.npz", **{str(i): np.full((500, 2), 77, np.uint8) for i in range(26)})
    packed = Path("day_sparse.npz").read_bytes()
    Path("day_sparse.npz").write_bytes(packed.replace(b"MMMM", b"MMML", 1))
    npy = ["data={format: npy, train: day_dense.npy}", "tables=null"]
    assert "damaged" in only_message(sd.train(*npy, status=2))


def test_damage_to_a_models_heap_crashes_nothing(sd):
    sd.train()
    good = Path("run/model.h5").read_bytes()
    heap = good.index(b"GCOL")
    for at in range(heap + 8, heap + 48, 4):
        Path("bad.h5").write_bytes(good[:at] + b"\xff\xff\xff\x7f" + good[at + 4 :])
        assert "every checksum matches" in sd.run("show", "bad.h5").stdout


def test_a_jobs_own_faults_are_found_before_any_data_is_read(sd):
    Path("clicks.csv").write_text("not even a table")
    assert "bottom" in only_message(sd.train("model.bottom=[8, 5]", status=2))
    assert "rowwise" in only_message(sd.train("embedding.sharding=column_wise", ranks=2, status=2))


def test_synthetic_data_beyond_the_disk_is_refused_at_once(sd):
    huge = "data={format: synthetic, synthetic: {samples: 1e15, dense: 1}}"
    assert "free" in only_message(sd.train(huge, status=2))


def test_a_rate_of_zero_moves_nothing_under_a_decay(sd):
    frozen = [
        "optimizer.dense.lr=0",
        "optimizer.tables.lr=0",
        "optimizer.decay={start: 1, steps: 5}",
    ]
    sd.train(*frozen, "train.steps=0", out="start")
    sd.train(*frozen)
    for path in ("tables/user/weights", "dense/top.0.weight"):
        np.testing.assert_array_equal(read("run/model.h5")[path], read("start/model.h5")[path])


def test_saving_changes_no_bit_of_a_stale_schedule(sd):
    stale = "pipeline={schedule: semi_sync, stale_after: 2}"
    sd.train(stale, out="plain", ranks=2)
    sd.train(stale, "checkpoint.every=3", ranks=2)
    assert_same_model("run/model.h5", "plain/model.h5")
