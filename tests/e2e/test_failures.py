"""Bad input and failures: one message, the right status, and nothing lost."""

import gzip
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import only_message, read, snapshot, wait_for_training


def replace_line(number, line):
    lines = Path("clicks.csv").read_text().splitlines()
    lines[number - 1] = line
    Path("clicks.csv").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "name a command"),
        (["train"], "JOB is required"),
        (["train", "job.yaml", "--bogus"], "--bogus"),
        (["train", "job.yaml", "--resume", "--overwrite"], "excludes"),
        (["train", "absent.yaml"], "absent.yaml: cannot read the job"),
        (["train", "."], "cannot read the job"),
        (["eval", "job.yaml"], "not an HDF5 file"),
    ],
)
def test_bad_flags(sd, arguments, words):
    assert words in only_message(sd.run(*arguments, status=2))


def test_bad_input_touches_no_earlier_output(sd):
    sd.train()
    before = snapshot()
    assert "holds an earlier run" in only_message(sd.train(ranks=2, status=2))

    def refusal(*settings):
        return only_message(sd.train(*settings, flags=["--overwrite"], ranks=2, status=2))

    assert "nearest valid key is 'train.batch'" in refusal("train.bach=1")
    assert "absent.csv" in refusal("data.train=absent.csv")
    assert "model" in refusal("model.top=[4, 2]")
    for line, words in [
        ("1,3", []),
        ("1,3,a,cheap", ["price", "cheap"]),
        ("1,50,a,1", ["user", "50"]),
        ("1,-1,a,1", ["user", "-1"]),
        (f"1,{2**40},a,1", ["user", str(2**40)]),
    ]:
        replace_line(150, line)
        message = refusal()
        assert all(word in message for word in ["clicks.csv", "150", *words]), message
    assert snapshot() == before


def test_a_run_that_never_starts_leaves_its_folder_free(sd):
    sd.train("model.top=[4, 2]", ranks=2, status=2)
    assert not Path("run/results.h5").exists()

    sd.train("data.cache=job.yaml/cache", ranks=2, status=1)
    results = read("run/results.h5")
    assert results["@status"] == "failed" and "job.yaml/cache" in results["@error"]
    assert "failed" in sd.run("show", "run/results.h5").stdout

    sd.train()
    before = snapshot()
    sd.train("data.cache=job.yaml/cache", flags=["--overwrite"], status=1)
    assert snapshot() == before


def test_a_loss_that_overflows_never_reaches_a_checkpoint(sd):
    replace_line(1 + 4 * 16 + 12, "1,3,a,1e300")  # in rank 1's half of the fifth batch
    settings = ["data.shuffle=false", "data.dense.price=none", "checkpoint.every=2"]
    message = only_message(sd.train(*settings, ranks=2, status=1))
    assert "step" in message and "finite" in message
    model = read("run/model.h5")
    assert model["progress/steps"] == 4 and np.isfinite(model["dense/top.0.weight"]).all()
    results = read("run/results.h5")
    assert results["@status"] == "failed" and "finite" in results["@error"]
    assert len(results["steps/loss"]) == 4
    Path("run/model.h5").unlink()
    assert "holds an earlier run" in only_message(sd.train(status=2))


def test_weights_that_overflow_after_a_finite_loss_are_not_saved(sd):
    sd.train("train.steps=0")
    before = snapshot()["model.h5"]
    settings = ["optimizer.dense={type: sgd, lr: 3e38, weight_decay: 1e9}", "train.steps=1"]
    done = sd.train(*settings, "data.holdout=0", flags=["--overwrite"], ranks=2, status=1)
    assert "not finite after step 1" in only_message(done)
    assert snapshot()["model.h5"] == before and not list(Path("run").glob("*draft*"))


def test_a_limit_on_file_sizes_leaves_the_checkpoint(sd):
    large = "tables.tags.rows=2e6"
    sd.train(large, "train.steps=2")
    before = snapshot()["model.h5"]
    done = sd.resume(large, ranks=2, status=1, under=["prlimit", "--fsize=25000000"])
    assert "File too large" in only_message(done)
    assert snapshot()["model.h5"] == before and not list(Path("run").glob("*draft*"))
    assert read("run/results.h5")["@status"] == "failed"


def test_a_full_disk_leaves_the_checkpoint(sd):
    """The disk is a small tmpfs in a mount namespace of its own."""
    Path("disk").mkdir()
    mount = "mount -t tmpfs -o size=3m tmpfs disk"
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*unshare, mount], capture_output=True, check=False).returncode:
        pytest.skip("cannot mount a tmpfs here")
    large = "tables.tags.rows=1e5"
    sd.train(large, "train.steps=2")
    script = f'{mount} && cp -r run/. disk && "$@"; status=$?; cp -r disk after; exit $status'
    done = sd.resume(large, out="disk", ranks=2, status=1, under=[*unshare, script, "sh"])
    assert "No space left" in only_message(done)
    assert snapshot("after")["model.h5"] == snapshot()["model.h5"]


def test_a_folder_serves_one_job_at_a_time(sd):
    wait_for_training(sd.start())
    assert "another job" in only_message(sd.resume(ranks=2, status=2))


def test_an_output_that_cannot_be_a_folder(sd):
    assert "job.yaml/run" in only_message(sd.train(out="job.yaml/run", ranks=2, status=1))


def test_damaged_models_are_refused_with_the_cause(sd):
    sd.train("optimizer.tables.type=adam")
    good = Path("run/model.h5").read_bytes()
    with h5py.File("run/model.h5") as file:
        arrays = [array.name for array in file["tables/user"].values()]
        offsets = {path: file[path].id.get_offset() for path in [*arrays, "/job", "/steps/loss"]}

    def refusal(damaged):
        Path("bad.h5").write_bytes(damaged)
        return only_message(sd.run("eval", "bad.h5", status=2))

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]

    assert "truncated" in refusal(good[:-100])
    assert "checksum" in refusal(flipped(good.index(b"OHDR") + 20))
    for path, offset in offsets.items():
        assert f"{path} does not match its checksum" in refusal(flipped(offset + 9))

    with h5py.File("run/model.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert "newer" in only_message(sd.resume(ranks=2, status=2))
    assert "not a sparsedist-model" in only_message(sd.run("eval", "run/results.h5", status=2))


def test_one_truncated_input_ends_every_rank_and_leaves_the_checkpoint(sd):
    packed = gzip.compress(Path("clicks.csv").read_bytes() + b"1,3,a,1\n")
    Path("more.csv.gz").write_bytes(packed)
    both = "data.train=[clicks.csv, more.csv.gz]"
    sd.train(both, "train.steps=2")
    before = snapshot()
    Path("more.csv.gz").write_bytes(packed[:-200])
    assert "more.csv.gz" in only_message(sd.resume(both, ranks=2, status=2))
    assert snapshot() == before
