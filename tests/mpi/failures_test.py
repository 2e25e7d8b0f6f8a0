"""However a rank fails or stalls, the job ends with one message that names it."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from launch import launch, only_message

HOST = socket.gethostname()
TIMEOUT = 3

BAD_INPUT = [(2, -1, "exchange"), (3, -1, "done"), (2, 1, "exchange"), (3, 2, "done")]
THROWS = [(2, 0, "exchange"), (3, 1, "blocking")]
STALLS = [
    ("stop", 2, 0, "exchange"),
    ("stop", 3, 0, "blocking"),
    ("stop", 3, 2, "blocking"),
    ("stop", 3, 1, "done"),
    ("hang", 3, 0, "exchange"),
    ("hang", 3, 2, "exchange"),
]


@pytest.fixture(scope="module")
def stalled_jobs():
    """These jobs mostly sleep, so they run side by side."""

    def run(case):
        what, ranks, culprit, where = case
        return launch("MISBEHAVE", ranks, what, culprit, where, TIMEOUT)

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(STALLS, pool.map(run, STALLS), strict=True))


@pytest.mark.parametrize(("ranks", "culprit", "where"), BAD_INPUT)
def test_bad_input_is_told_once(ranks, culprit, where):
    job = launch("MISBEHAVE", ranks, "bad_input", culprit, where)
    place = f"rank {max(culprit, 0)} ({HOST})"
    assert only_message(job, 2) == f"sparsedist: error on {place}: data.csv:7: not a number"
    assert job.stdout.count("hook") == 1
    assert "hook on rank 0 with status 2" in job.stdout
    assert "MPI_ABORT" not in job.stderr


def test_a_lone_rank_is_not_named():
    job = launch("MISBEHAVE", 1, "bad_input", 0, "done")
    assert only_message(job, 2) == "sparsedist: error: data.csv:7: not a number"


@pytest.mark.parametrize(("ranks", "culprit", "where"), THROWS)
def test_a_failure_names_rank_host_and_phase(ranks, culprit, where):
    message = only_message(launch("MISBEHAVE", ranks, "throw", culprit, where), 1)
    assert message.endswith(f"rank {culprit} ({HOST}) in dense_backward: disk on fire")


@pytest.mark.parametrize("case", STALLS, ids=str)
def test_a_stalled_rank_is_named(stalled_jobs, case):
    message = only_message(stalled_jobs[case], 1)
    assert f"rank {case[2]} ({HOST}) in dense_backward: stalled" in message


def test_the_lowest_waiting_rank_stands_in_for_rank_zero(stalled_jobs):
    assert "hook on rank 1 with status 1" in stalled_jobs["stop", 2, 0, "exchange"].stdout


def test_a_failure_is_told_although_rank_zero_is_stopped():
    message = only_message(launch("MISBEHAVE", 3, "stop", 0, "failing"), 2)
    assert message.endswith(f"rank 1 ({HOST}): data.csv:9: not a number")


@pytest.mark.parametrize("where", ["exchange", "blocking"])
def test_a_busy_rank_is_waited_for(where):
    job = launch("MISBEHAVE", 2, "work", 1, where, TIMEOUT)
    assert (job.returncode, job.stderr) == (0, "")


def test_a_killed_rank_ends_the_job():
    assert launch("MISBEHAVE", 3, "kill", 1, "exchange").returncode % 128 == 9


@pytest.mark.parametrize("name", ["carrier-pigeon", "MPI "])
def test_an_unknown_transport_is_refused(name):
    job = launch("MISBEHAVE", 1, "nothing", 0, "done", SPARSEDIST_TRANSPORT=name)
    assert f"expected mpi or nccl, got '{name}'" in only_message(job, 2)


def test_tasks_that_cannot_find_each_other_do_not_run_as_lone_jobs():
    command = [os.environ["MISBEHAVE"], "nothing", "0", "done"]
    environment = os.environ | {"SLURM_STEP_NUM_TASKS": "2"}
    job = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "srun" in only_message(job, 1)


@pytest.mark.parametrize(("what", "status"), [("nothing", 0), ("bad_input", 2)])
def test_a_process_without_a_launcher_leaves_no_session_folder(tmp_path, what, status):
    command = [os.environ["MISBEHAVE"], what, "0", "done"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert subprocess.run(command, env=environment, timeout=60, check=False).returncode == status
    assert not list(tmp_path.iterdir())
