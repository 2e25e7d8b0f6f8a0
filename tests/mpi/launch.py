"""Runs a program on several ranks, and checks how the job ends."""

import os
import re
import subprocess
import time
from pathlib import Path


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def launch(program, ranks, *arguments, **environment):
    """The finished job, which has left no process behind."""
    launcher = [os.environ["MPIEXEC"], "-n", str(ranks)]
    job = subprocess.run(
        ["timeout", "60", *launcher, os.environ[program], *map(str, arguments)],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    pids = re.findall(r"^pid (\d+)", job.stdout, re.MULTILINE)
    deadline = time.monotonic() + 10
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline, "a rank outlived the job"
        time.sleep(0.05)
    return job


def only_message(job, status):
    """The one message of a job that ended with this status."""
    messages = [line for line in job.stderr.splitlines() if line.startswith("sparsedist:")]
    assert (job.returncode, len(messages)) == (status, 1), job.stderr
    return messages[0]
