"""The scripts in jobs/, on the real two-node Slurm that tests/tools/local-slurm starts."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import (
    ENVIRONMENT,
    PROGRAM,
    ROOT,
    as_flags,
    assert_same_model,
    checkpoint,
    only_message,
    read,
)

LAUNCHERS = ["srun", "mpirun"]
IS_MPICH = "libmpi.so.12" in subprocess.check_output(["ldd", PROGRAM], text=True)
WRONG_LAUNCHER = "is alone in its job" if IS_MPICH else "without PMIx"


def slurm(*command, status=0, **environment):
    done = subprocess.run(
        ["timeout", "240", *map(str, command)],
        env=ENVIRONMENT | {"SPARSEDIST": PROGRAM} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    logs = "".join(path.read_text() for path in Path().glob("*.log"))
    assert done.returncode == status, done.stderr + logs
    return done


def submit(script, out, *settings, flags=(), **options):
    """Submits a script as it is, on job.yaml. Its output goes to OUT.log. Returns the job's id."""
    here = Path.cwd()
    sbatch = ["sbatch", "--parsable", f"--chdir={ROOT}", f"--output={here / out}.log", *flags]
    arguments = [here / "job.yaml", here / out, *as_flags(settings)]
    return slurm(*sbatch, ROOT / "jobs" / script, *arguments, **options).stdout.strip()


def log(out):
    path = Path(f"{out}.log")
    return path.read_text() if path.exists() else ""


def is_over(job):
    return not slurm("squeue", "--noheader", f"--jobs={job}").stdout


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, [path.read_text() for path in Path().glob("*.log")]
        time.sleep(0.05)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_cpu_script_trains_on_two_hosts(sd, launcher):
    submit("cpu.sbatch", "run", flags=["--wait"], LAUNCHER=launcher)
    results = read("run/results.h5")
    assert results["@status"] == "done" and list(results["ranks/host"]) == [b"n1", b"n2"]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_bad_input_ends_the_job_and_is_not_requeued(sd, launcher):
    submit("requeue.sbatch", "run", "train.bach=1", flags=["--wait"], status=2, LAUNCHER=launcher)
    assert log("run").count("sparsedist:") == 1


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_the_cpu_script_saves_when_signalled(sd, launcher):
    job = submit("cpu.sbatch", "run", "train.epochs=1e8", LAUNCHER=launcher)
    wait_for(lambda: "training dlrm" in log("run"))
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: is_over(job))
    assert "ExitCode=75:0" in slurm("scontrol", "show", "job", job).stdout
    assert read("run/results.h5")["@status"] == "stopped"


def test_a_job_requeued_twice_ends_with_the_unbroken_model(sd):
    settings = ["train.epochs=1e8", "train.eval_every=1000"]
    # The jobs have no end until both signals are in; only then does job.yaml get a length.
    jobs = {name: submit("requeue.sbatch", name, *settings, LAUNCHER=name) for name in LAUNCHERS}
    signals = dict.fromkeys(LAUNCHERS, 0)

    def stopped_twice():
        for name, job in jobs.items():
            if signals[name] < min(2, log(name).count("training dlrm")):
                signals[name] += 1
                slurm("scancel", "--batch", "--signal=USR1", job)
            if log(name).count("stopped after") == 2 and name not in held:
                wait_for(
                    lambda job=job: "Restarts=2" in slurm("scontrol", "show", "job", job).stdout
                )
                slurm("scontrol", "hold", job)
                held.add(name)
        return len(held) == len(jobs)

    held = set()
    wait_for(stopped_twice)
    steps = 25 + max(read(checkpoint(name))["progress/steps"] for name in jobs)
    with open("job.yaml", "a") as job_file:
        job_file.write(f"  steps: {steps}\n")
    slurm("scontrol", "release", ",".join(jobs.values()))

    submit("cpu.sbatch", "unbroken", *settings, flags=["--wait"])
    for name, job in jobs.items():
        wait_for(lambda job=job: is_over(job))
        assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", job).stdout, log(name)
        assert log(name).count("resuming after") == 2
        assert_same_model(checkpoint(name), checkpoint("unbroken"))


def test_the_sweep_trains_each_value(sd):
    flags = ["--wait", "--array=0-1"]
    submit("sweep.sbatch", "sweep", flags=flags, KEY="train.batch", VALUES="16 32")
    assert [len(read(f"sweep/{task}/results.h5")["steps/loss"]) for task in (0, 1)] == [10, 5]


def kill_a_rank(launches):
    wait_for(lambda: log("run").count("training dlrm") == launches)
    # The cluster has a process namespace of its own, so only this job's ranks are listed.
    os.kill(int(slurm("pgrep", "--newest", "--exact", "sparsedist").stdout), signal.SIGKILL)


def test_a_killed_rank_ends_the_job_which_is_tried_three_times(sd):
    job = submit("requeue.sbatch", "run", "train.epochs=1e8")
    for launches in (1, 2, 3):
        kill_a_rank(launches)
    wait_for(lambda: is_over(job))
    record = slurm("scontrol", "show", "job", job).stdout
    assert "JobState=FAILED" in record and "Restarts=2" in record
    slurm("pgrep", "--exact", "sparsedist", status=1)


def test_doctor_lists_both_hosts():
    report = slurm(
        "srun", f"--mpi={'pmi2' if IS_MPICH else 'pmix'}", "-N2", "-n2", PROGRAM, "doctor"
    ).stdout
    assert " n1 " in report and " n2 " in report and report.count("correct") == 3


def test_srun_without_pmix_is_named():
    done = slurm("srun", "-N2", "-n2", PROGRAM, "doctor", status=1)
    assert WRONG_LAUNCHER in only_message(done)


def test_the_scripts_take_the_sites_own_kind_of_mpi(sd):
    submit("cpu.sbatch", "run", flags=["--wait"], status=1, SLURM_MPI_TYPE="none")
    assert WRONG_LAUNCHER in log("run")


def test_a_lone_task_needs_no_pmix():
    assert slurm("srun", "-n1", PROGRAM, "doctor").stdout.count("correct") == 3
