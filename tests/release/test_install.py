"""The build, installed, moved, and used from another folder."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_DIR"])
CMAKE = Path(os.environ["CMAKE"])
MPIEXEC = os.environ["MPIEXEC"]


def run(*command, status=0, **environment):
    done = subprocess.run(
        ["timeout", "240", *map(str, command)],
        env=os.environ | {"OMP_NUM_THREADS": "1"} | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def listing(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved here")
    before = listing(moved)
    yield moved
    assert listing(moved) == before, "something wrote into the installed tree"


@pytest.fixture(autouse=True)
def elsewhere(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{prefix / 'bin'}:{os.environ['PATH']}")


def test_nothing_leads_back_to_the_source_or_the_build(prefix):
    for path in filter(Path.is_file, prefix.rglob("*")):
        assert path.resolve().is_relative_to(prefix)
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            content = run("readelf", "--dynamic", path).encode()
        for place in (ROOT, BUILD, prefix.with_name("first")):
            assert bytes(place) + b"/" not in content, path
    assert "Kokkos" in (prefix / "share/doc/sparsedist/LICENSE.kokkos").read_text()


def test_the_library_shows_only_its_interface(prefix):
    (library,) = prefix.rglob("libsparsedist.so")
    names = run("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines()
    assert names and [name for name in names if not name.startswith("sparsedist::v1::")] == []


def test_an_installed_job_trains_and_gets_its_report():
    jobs = re.search(r"Example jobs: (.*)", run("sparsedist", "--help"))[1]
    run(MPIEXEC, "-n", 2, "sparsedist", "train", f"{jobs}/example.yaml", "--set", "train.steps=50")
    for module in ("pandas", "matplotlib"):
        pytest.importorskip(module)
    run("sparsedist-report", "runs/example")
    assert "data:image/" in Path("report.html").read_text()


def test_the_slurm_scripts_find_the_installed_program(prefix):
    shutil.copytree(prefix / "share/sparsedist/jobs", "jobs")
    arguments = ["jobs/example.yaml", "run", "--set", "train.steps=2"]
    run("bash", "jobs/cpu.sbatch", *arguments, LAUNCHER="mpirun")
    assert Path("run/model.h5").exists()


def test_the_example_builds_outside_the_tree_and_learns_on_three_ranks(prefix):
    source = prefix / "share/sparsedist/example"
    run(CMAKE, "-S", source, "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", "example")
    output = run(MPIEXEC, "-n", 3, "example/two_towers", "data.holdout_by=tail")
    counts = re.findall(r"rank (\d) trained on (\d+) samples", output)
    assert [rank for rank, _ in counts] == ["0", "1", "2"]
    assert sum(int(count) for _, count in counts) == 90_000
    assert float(re.search(r"AUC (.*)", output)[1]) > 0.7


def test_the_manuals_program_runs_and_its_model_serves_the_commands(prefix):
    manual = (prefix / "share/doc/sparsedist/docs/library.md").read_text()
    source, lines = re.findall(r"```(?:cpp|cmake)\n(.*?)```", manual, re.S)[:2]
    Path("mine.cpp").write_text(source)
    start = "cmake_minimum_required(VERSION 3.25)\nproject(mine CXX)\n"
    Path("CMakeLists.txt").write_text(start + "add_executable(mine mine.cpp)\n" + lines)
    run(CMAKE, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", "build")
    shutil.copy(prefix / "share/sparsedist/example/job.yaml", ".")
    auc = float(re.search(r"AUC (.*)", run("build/mine"))[1])
    assert f"AUC {auc:.4f}" in run("sparsedist", "eval", "model.h5")
    run("sparsedist", "prune", "model.h5", "--keep", 0.5, "--out", "small.h5")


def test_the_versions_agree(prefix):
    version = run("sparsedist", "--version").split()[1]
    (package,) = prefix.rglob("sparsedistConfigVersion.cmake")
    assert f'set(PACKAGE_VERSION "{version}")' in package.read_text()
    for name in ("pyproject.toml", "apps/report/pyproject.toml"):
        assert f'version = "{version}"' in (ROOT / name).read_text()
    assert f'version: "{version}"' in (ROOT / "cmake/conda/recipe.yaml").read_text()


def completions(prefix, *words):
    script = """. "$0"; COMP_WORDS=(sparsedist "$@"); COMP_CWORD=$#
        _sparsedist sparsedist "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    file = prefix / "share/bash-completion/completions/sparsedist"
    return run("bash", "-c", script, file, *words).split()


def test_bash_completes_commands_flags_and_choices(prefix):
    assert completions(prefix, "pr") == ["predict", "prune"]
    assert completions(prefix, "--v") == ["--version"]
    assert completions(prefix, "train", "job.yaml", "--o") == ["--out", "--overwrite"]
    assert completions(prefix, "prune", "--quantize", "") == ["int8", "int4"]
    assert completions(prefix, "train", "--out", "") == []  # left to bash, which offers files


def test_each_commands_help_has_an_example_that_uses_its_own_flags(prefix):
    commands = completions(prefix, "")
    assert len(commands) >= 11
    for command in commands:
        example = run("sparsedist", command, "--help").partition("Example:")[2]
        assert f"sparsedist {command}" in example
        flags = re.findall(r"--[a-z-]+", example.partition("sparsedist")[2])
        assert set(flags) <= set(completions(prefix, command, "--"))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
@pytest.mark.skipif(not shutil.which("file"), reason="file is not installed")
@pytest.mark.skipif(
    os.path.realpath(MPIEXEC) != "/usr/bin/orterun", reason="this MPI is not Debian's"
)
def test_the_debian_package_names_what_it_needs():
    run(CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake")
    (package,) = Path().glob("sparsedist*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    for name in ("openmpi-bin", "libopenmpi", "libhdf5-openmpi", "libyaml-cpp", "python3-h5py"):
        assert name in depends
    assert "./usr/bin/sparsedist\n" in run("dpkg-deb", "--contents", package)
