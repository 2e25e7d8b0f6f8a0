"""tests/gpu_check.sh, rehearsed on this build."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / "gpu_check.sh"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_it_carries_on_past_failures_and_keeps_their_logs(tmp_path):
    (tmp_path / "sparsedist").symlink_to(Path(os.environ["BIN"]) / "sparsedist")  # and no tests
    done = run(SCRIPT, "--only", "tests", "--only", "compare", "--out", tmp_path / "out", tmp_path)
    report = (tmp_path / "out/report.txt").read_text()
    failed, passed = report.split("== compare")
    assert done.returncode == 1 and report == done.stdout
    assert failed.count("FAILED") == 6 and "FAILED" not in passed and passed.count("passed") >= 4
    assert "evaluation after step 30" in (tmp_path / "out/fp32.log").read_text()


@pytest.mark.skipif(
    not (
        os.path.realpath(os.environ["MPIEXEC"]) == "/usr/bin/orterun"
        and Path(os.environ["BIN"], "bench_kernels").exists()
    ),
    reason="packing needs Debian's Open MPI 4, and the benchmarks",
)
def test_its_pack_runs_elsewhere(tmp_path):
    assert run(SCRIPT, "--pack", tmp_path / "pack.tar.gz", os.environ["BIN"]).returncode == 0
    assert run("tar", "xf", "pack.tar.gz", cwd=tmp_path).returncode == 0
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    done = run("gpu-check/tests/gpu_check.sh", "--only", "compare", cwd=tmp_path, env=bare)
    assert done.returncode == 0, done.stdout + done.stderr
    job = [
        "jobs/example.yaml",
        "data.synthetic.samples=1000",
        "tables.user.prune={keep_rows: 99, every: 1}",
    ]
    script = '. ./env && mpirun -n 1 bin/bench_kernels "$@"'
    timed = run("bash", "-c", script, "-", *job, cwd=tmp_path / "gpu-check", env=bare)
    assert timed.returncode == 0 and "pruning" in timed.stdout, timed.stdout + timed.stderr
