"""Data as users bring it: from h5py and NumPy, and through `convert` and `init`."""

import gzip
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from conftest import losses, only_message, read, run_from_manual

CRITEO_JOB = """\
data: {format: criteo, train: day.gz, dense: [I1, I2, I13]}
embedding: {dim: 4, rows: 30}
model: {type: dlrm, bottom: [4], top: [4, 1]}
optimizer: {dense: {type: sgd, lr: 0.1}, tables: {type: sgd, lr: 0.1}}
train: {batch: 16}
checkpoint: {at_end: false}
"""


def test_every_format_gives_the_same_losses(sd):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=(100, 1), dtype=np.int32)
    dense = random.integers(8, size=(100, 13)).astype(np.float32) / 4
    ids = random.integers(2**32, size=(100, 26))
    with gzip.open("day.gz", "wt") as text:
        for label, numbers, row in zip(labels, dense, ids, strict=True):
            print(*label, *numbers, *(f"{each:08x}" for each in row), sep="\t", file=text)
    np.save("day_labels.npy", labels)
    np.save("day_dense.npy", np.asfortranarray(dense))
    np.save("day_sparse.npy", ids)
    np.savez("day_sparse_multi_hot.npz", **{str(i): ids[:, i : i + 1] for i in range(26)})
    with h5py.File("packed.h5", "w") as file:
        file.attrs.update(format="sparsedist-data", format_version=1)
        file["label"] = labels[:, 0] > 0
        for i in range(13):
            file[f"dense/i{i + 1}"] = dense[:, i].astype(np.float16)
        for i in range(26):
            file.create_dataset(f"ids/C{i + 1}", data=ids[:, i].astype(">u4"), compression="gzip")

    Path("job.yaml").write_text(CRITEO_JOB)
    expected = losses(sd)
    assert len(expected) == 7
    for path in ("day_dense.npy", "day_sparse_multi_hot.npz"):
        assert losses(sd, "data.format=npy", f"data.train={path}") == expected
    sd.run("convert", "job.yaml", "--out", "converted.h5", ranks=2)
    assert read("converted.h5")["ids/C26"].tolist() == ids[:, 25].tolist()
    tables = f"tables=[{', '.join(f'C{i + 1}' for i in range(26))}]"
    for path in ("converted.h5", "packed.h5"):
        assert losses(sd, "data.format=hdf5", f"data.train={path}", tables) == expected


def test_a_multi_hot_file_keeps_its_bags(sd):
    bags = {str(i): np.arange(5 * (1 + i % 3)).reshape(5, -1) + i for i in range(26)}
    np.savez_compressed("day_sparse_multi_hot.npz", **bags)
    np.save("day_dense.npy", np.ones((5, 13), np.float32))
    np.save("day_labels.npy", np.arange(5) % 2)
    Path("job.yaml").write_text(CRITEO_JOB.replace("criteo, train: day.gz", "npy, train: day_*"))
    sd.run("convert", "job.yaml", "--out", "day.h5")
    assert read("day.h5")["ids/C3"].tolist() == bags["2"].tolist()


def test_the_manuals_data_set_trains(sd):
    run_from_manual("sparsedist-data")
    settings = ["data.format=hdf5", "data.train=clicks.h5", "data.holdout=0"]
    assert len(losses(sd, *settings)) == 1


def test_compression_that_only_h5py_has_is_named(sd):
    run_from_manual("sparsedist-data")
    with h5py.File("clicks.h5", "r+") as file:
        del file["ids/user"]
        file.create_dataset("ids/user", data=np.zeros((3, 500), int), compression="lzf")
    message = only_message(sd.train("data.format=hdf5", "data.train=clicks.h5", status=2))
    assert re.search("clicks.h5: cannot read /ids/user: .*(compression|lzf)", message)


def test_convert_fills_the_cache_that_train_reuses(sd):
    assert "160 samples to train on" in sd.run("convert", "job.yaml", ranks=2).stdout
    assert "reusing 1 input" in sd.run("train", "job.yaml").stdout


def test_init_writes_a_job_that_learns(sd):
    random = np.random.default_rng(1)
    lines = ["Export of May", 'row;userId;"a: ""b"" #c";price;views;note;shop;comma;stars']
    for row in range(2000):
        user = random.integers(40)
        tags = "|".join(random.choice(list("abcdef"), 1 + random.integers(3)))
        price = "?" if row % 50 == 0 else f"{random.normal(50, 9):.2f}"
        views = int(np.exp(random.normal(2, 2)))
        stars = random.integers(1, 4) + 2 * (user % 2)
        cells = [row, user, tags, price, views, f"word {row} of text", "x", f"1,{row % 97}", stars]
        lines.append(";".join(map(str, cells)))
    Path("my log.csv").write_text("\r\n".join(lines))

    done = sd.run("init", "my log.csv", "--label", "STARS", ranks=2)
    assert "not binary" in done.stderr
    job = yaml.safe_load(done.stdout)
    assert job["data"]["label"]["at_least"] in (3, 4)
    assert job["data"]["dense"] == dict.fromkeys(["price", "views", "comma"], "quantile")
    assert list(job["tables"]) == ["userId", 'a: "b" #c']
    assert job["tables"]['a: "b" #c']["split"] == "|"
    assert re.findall(r"Left out: '(\w+)'", done.stdout) == ["row", "note", "shop"]

    Path("job.yaml").write_text(done.stdout)
    sd.train()
    assert read("run/results.h5")["eval/auc"][-1] > 0.8


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("".join(f"{i % 3},{i},{'yes' if i % 3 else 'no'}\n" for i in range(30)), "a,b,label"),
        ("".join(f"{i % 2}" + f"\t{i}" * 13 + f"\t{i % 4:08x}" * 26 + "\n" for i in range(30)), ""),
    ],
    ids=["named", "criteo"],
)
def test_init_reads_a_file_with_no_header(sd, text, flags):
    Path("bare.txt").write_text(text)
    columns = ["--columns", flags] if flags else []
    Path("job.yaml").write_text(sd.run("init", "bare.txt", "--label", "label", *columns).stdout)
    assert len(losses(sd, "train.steps=10")) == 10


def test_init_refuses_a_label_that_is_not_there(sd):
    message = only_message(sd.run("init", "clicks.csv", "--label", "click", status=2))
    assert "clicks.csv:1" in message and "'clicked'" in message
