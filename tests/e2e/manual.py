"""Every command of the manual, run from its own text, or else accounted for."""

import re
import subprocess
import sys
from pathlib import Path

import event_log
import pytest
from conftest import ENVIRONMENT, JOB, PROGRAM, ROOT, write_clicks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OF_THEIR_OWN = {"tutorial.md", "library.md", "formats.md"}  # test_tutorial, test_install, test_data
RUNS_HERE = r"(mpirun -n \d+ )?(sparsedist|build/bin/bench_(step|overlap|checkpoint))\b"
# By their first words.
RUN_ELSEWHERE = {
    "jobs/quickstart.sh": ".ci/run",
    "tests/run.sh": ".ci/run",
    "cmake/install.sh": ".ci/run and release/test_install.py",
    "micromamba create": "cmake/conda/recipe.yaml",
    "pip install": "installs.py",
    "sbatch": "slurm_scripts.py",
    "tests/gpu_check.sh": "tools/test_gpu_check.py",
}
# These need a cluster, or take many minutes and what CI does not install.
NOT_RUN = ("module load", "spack", "apptainer", "srun --mpi=pmix apptainer")
NOT_RUN += ("tests/torchrec/", "tests/benchmarks/", "build/bin/bench_retrieval")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line and page.name not in OF_THEIR_OWN]


def prepare(sd):
    """The files that the pages name. A benchmark's job is a small one under the same name."""
    for name in ("new.csv", "train.csv", "test.csv", "clicks.csv"):
        write_clicks(name, seed=len(name))
    log = event_log.write_log().rename(columns={"viewer": "user"})
    log.to_csv("events.csv", index=False)
    log.rename(columns={"when": "seen_at"}).to_csv("views.csv", index=False)
    Path("job.yaml").write_text(JOB)
    example = (ROOT / "jobs/example.yaml").read_text().replace("400000", "4000")
    for folder in (Path("jobs"), Path("PREFIX/share/sparsedist/jobs")):
        folder.mkdir(parents=True)
        for name in ("example", "bench-kaggle", "bench-multihot"):
            (folder / f"{name}.yaml").write_text(example)
    Path("FOLDER").mkdir()
    Path("build").symlink_to(Path(PROGRAM).parents[1])


def test_no_command_is_unaccounted_for():
    known = (*RUN_ELSEWHERE, *NOT_RUN)
    all_commands = [command for page in PAGES for command in commands(page)]
    assert [
        one for one in all_commands if not re.match(RUNS_HERE, one) and not one.startswith(known)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_and_python_run_in_their_order(sd, page):
    own = [command for command in commands(page) if re.match(RUNS_HERE, command)]
    own = [
        one for one in own if "build/" not in one or Path(PROGRAM).with_name("bench_step").exists()
    ]
    python = "" if page.name in OF_THEIR_OWN else "".join(blocks(page, "python"))
    if not own and not python:
        return
    prepare(sd)
    text = "\n".join(own) + python
    for run in ("runs/small", "runs/large", "run"):
        if re.search(f"{run}[/ ]", text) and f"--out {run}" not in text:
            sd.train("tables.user.prune={keep_rows: 8, every: 2}", "tables.tags.rows=999", out=run)
    report = f"'{sys.executable}' -c 'from sparsedist_report.cli import main; main()'"
    functions = f'sparsedist-report() {{ {report} "$@"; }}\n'
    # A page may start a new run under the same name.
    script = re.sub(r"^(?=.*sparsedist train)", "rm -rf run; ", "\n".join(own), flags=re.M)
    environment = ENVIRONMENT | {"PATH": f"{Path(PROGRAM).parent}:{ENVIRONMENT['PATH']}"}
    subprocess.run(["bash", "-ec", functions + script], env=environment, check=True, timeout=400)
    subprocess.run([sys.executable, "-c", python], env=environment, check=True, timeout=400)


def test_the_table_of_keys_is_what_the_program_prints(sd):
    assert (ROOT / "docs/keys.md").read_text().endswith(sd.run("keys").stdout)
    assert sd.run("keys", "holdout").stdout.count("\n| `") == 2


def test_every_link_leads_somewhere():
    def prose(page):
        return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)

    def anchors(page):
        titles = re.findall(r"^#+ (.*)", prose(page), re.M)
        return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
