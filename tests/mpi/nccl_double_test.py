"""The real bootstrap and NCCL transport, against the test double of NCCL and CUDA."""

import re

import pytest
from launch import launch, only_message


def run(ranks, *arguments, **environment):
    arguments = arguments or ("nothing", 0, "exchange")
    environment = {"SPARSEDIST_SHARE_GPU": "0"} | environment
    return launch("MISBEHAVE", ranks, *arguments, **environment)


def gpus_taken(job):
    assert (job.returncode, job.stderr) == (0, "")
    return "".join(sorted(re.findall(r"GPU-(\w)", job.stdout)))


@pytest.mark.parametrize("visible", ["a,b", "ab,ab", "ab,ba", "ab,a"])
def test_two_ranks_take_distinct_gpus(visible):
    assert gpus_taken(run(2, DOUBLE_GPUS=visible)) == "ab"


def test_a_shared_gpu_is_refused_by_uuid():
    message = only_message(run(2, DOUBLE_GPUS="a,a"), 1)
    assert "ranks 0 and 1" in message
    assert "GPU-aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa" in message


@pytest.mark.parametrize("transport", ["", "nccl"])
def test_a_gpu_is_shared_when_asked(transport):
    job = run(3, DOUBLE_GPUS="ab,ab,ab", SPARSEDIST_SHARE_GPU="1", SPARSEDIST_TRANSPORT=transport)
    assert gpus_taken(job) == "aab"


def test_a_rank_without_a_gpu_is_named():
    assert re.search("rank 1 .*found no CUDA device", only_message(run(2, DOUBLE_GPUS="a,,"), 1))


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_an_asynchronous_error_ends_all_ranks(ranks):
    job = run(ranks, DOUBLE_NCCL_FAILS=str(ranks - 1))
    assert re.search(f"rank {ranks - 1} .*the link went down", only_message(job, 1))
    assert job.stdout.count("aborted communicator") == 3 * ranks


def test_the_deadline_aborts_the_communicators():
    job = run(2, "hang", 1, "exchange", 3)
    assert re.search("rank 1 .*stalled", only_message(job, 1))
    assert job.stdout.count("rank 0 aborted communicator") == 3


@pytest.mark.parametrize(
    ("mistake", "rule"), [("miscount", "match pairwise"), ("reorder", "different orders")]
)
def test_the_double_enforces_its_rules(mistake, rule):
    assert rule in only_message(run(2, mistake, 1, "exchange"), 1)
