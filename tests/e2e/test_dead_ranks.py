"""A rank that is killed or stopped in mid-training ends the job, and leaves no process."""

import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest
from conftest import children, read, wait_for_training


def signal_rank(sd, rank, number):
    """Returns the job's status and its error messages."""
    job = sd.start("train.timeout=4", "train.eval_every=1e9", ranks=3)
    wait_for_training(job)
    pids = children(job)
    mark = re.compile(f"PMIX?_RANK={rank}\0".encode())
    (victim,) = (pid for pid in pids if mark.search(Path(f"/proc/{pid}/environ").read_bytes()))
    time.sleep(0.5)  # so that its heartbeat names a phase of the step
    os.kill(victim, number)

    status = job.wait(timeout=60)
    deadline = time.monotonic() + 10
    while any(map(is_alive, pids)):
        assert time.monotonic() < deadline, "a rank outlived the job"
        time.sleep(0.05)
    lines = Path("log.txt").read_text().splitlines()
    return status, [line for line in lines if line.startswith("sparsedist:")]


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_rank_ends_the_job(sd, rank):
    status, _ = signal_rank(sd, rank, signal.SIGKILL)
    assert status % 128 == signal.SIGKILL  # MPICH gives the number alone


@pytest.mark.parametrize("rank", [0, 2])
def test_a_stopped_rank_is_named(sd, rank):
    status, (message,) = signal_rank(sd, rank, signal.SIGSTOP)
    assert status == 1
    assert f"rank {rank} ({socket.gethostname()}) in " in message and "stalled" in message
    if rank != 0:
        assert read("run/results.h5")["@status"] == "failed"
