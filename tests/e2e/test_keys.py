"""A job's keys reach the run. What each computes is tested in tests/lib and tests/io."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import losses, read


def test_each_key_changes_the_losses_from_the_step_that_it_should(sd):
    plain = losses(sd)
    for setting, first_changed in [
        ("train.seed=1", 0),
        ("data.shuffle=false", 0),
        ("data.holdout_by=hash", 0),
        ("data.weight=price", 0),
        ("data.dense.price=log", 0),
        ("tables.tags.pooling=sum", 0),
        ("model.dropout=0.5", 0),
        ("optimizer.dense.weight_decay=0.5", 1),
        ("optimizer.tables.weight_decay=0.5", 1),
        ("optimizer.tables.damping=5", 1),
        ("optimizer.tables.l2=5", 1),
        ("optimizer.decay={share: 0.5}", 7),
        ("model.wide=true", 0),
        ("model.copies=2", 0),
        ("optimizer.warmup_steps=4", 1),
        ("optimizer.clip_norm=1e-9", 1),
        ("optimizer.decay={start: 3, steps: 4}", 4),
        ("pipeline={schedule: semi_sync, stale_after: 4}", 5),
    ]:
        assert np.flatnonzero(np.not_equal(losses(sd, setting), plain))[0] == first_changed, setting


def test_bf16_trains_in_fp32_where_the_processor_lacks_it_and_says_so(sd):
    plain = losses(sd)
    for environment in ({}, {"ONEDNN_MAX_CPU_ISA": "AVX2"}):
        done = sd.train("train.precision=bf16", flags=["--overwrite"], **environment)
        is_lacking = "the model trains in fp32" in done.stdout + done.stderr
        results = read("run/results.h5")
        assert (results["steps/loss"].tolist() == plain) == is_lacking
        assert is_lacking or not environment or results["@backend"] == "cuda"


def test_shared_memory_changes_no_bit(sd):
    for settings in (["embedding.sharding=row_wise"], ["pipeline.schedule=fused"]):
        shared = losses(sd, *settings, ranks=3)
        sent = read("run/results.h5")["ranks/bytes_sent/embedding_output_dist"]
        assert losses(sd, *settings, ranks=3, SPARSEDIST_TRANSPORT="mpi") == shared
        assert (read("run/results.h5")["ranks/bytes_sent/embedding_output_dist"] == sent).all()


def test_a_small_dev_shm_changes_no_bit(sd):
    def with_room(kib):
        mount = f'mount -t tmpfs -o size={kib}k small /dev/shm && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", mount, "sh"]

    if subprocess.run([*with_room(4), "true"], capture_output=True).returncode:
        pytest.skip("mounting a /dev/shm of its own needs root")
    settings = ["embedding.dim=8192", "model.bottom=[8192]", "train.batch=128", "train.steps=4"]
    roomy = losses(sd, *settings, ranks=2)
    # The job would share about 9,000 KiB, which leaves none for MPI's copies of its messages.
    copying = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}
    for kib in (6000, 8920, 9120, 9320):
        assert losses(sd, *settings, ranks=2, under=with_room(kib), **copying) == roomy


def test_the_keys_of_reading_make_an_odd_file_the_clean_one(sd):
    header, *rows = Path("clicks.csv").read_text().splitlines()
    odd = ["a title", "and another", "a bad row"]
    for row in rows:
        clicked, user, tags, price = row.split(",")
        odd.append(":".join([("skip", "buy")[int(clicked)], user, tags or "?", price]))
    Path("odd_1.txt").write_text("\n".join(odd))
    settings = [
        "data.train=odd_*.txt",
        "data.delimiter=':'",
        f"data.columns=[{header}]",
        "data.skip_rows=2",
        "data.max_bad_rows=1",
        "data.missing='?'",
        "data.label.positive=[buy]",
        "data.cache=converted",
        "tables.user.ids=modulo",
    ]
    assert losses(sd, *settings) == losses(sd)
    assert len(list(Path("converted").iterdir())) == 1


def test_results_name_the_slurm_job(sd):
    sd.train("train.steps=0", SLURM_JOB_ID="1234")
    assert read("run/results.h5")["@slurm_job_id"] == "1234"
