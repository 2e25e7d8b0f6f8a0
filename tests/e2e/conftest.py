"""What the end-to-end tests share: the program, a small job on a small file, and comparisons."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SPARSEDIST", str(ROOT / "build/bin/sparsedist"))
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # mpirun would wait seconds after any failure
    "PRTE_MCA_odls_base_sigkill_timeout": "0",
}

JOB = """\
data:
  train: clicks.csv
  label: {column: clicked}
  dense: {price: standard}
  holdout: 0.2
  holdout_by: tail
embedding: {dim: 4, rows: 50}
tables:
  user: {ids: index}
  tags: {split: "|", pooling: mean}
model: {type: dlrm, bottom: [8, 4], top: [8, 1]}
optimizer:
  dense: {type: adagrad, lr: 0.05}
  tables: {type: rowwise_adagrad, lr: 0.05}
train:
  batch: 16
"""
STEPS_PER_EPOCH = 10


def write_clicks(path, rows=200, seed=0):
    """Even users mostly click. Returns the labels."""
    random = np.random.default_rng(seed)
    lines, labels = ["clicked,user,tags,price"], []
    for _ in range(rows):
        user = random.integers(20)
        labels.append(int(random.random() < (0.15 if user % 2 else 0.85)))
        tags = "|".join(random.choice(list("abcdef"), random.integers(4)))
        lines.append(f"{labels[-1]},{user},{tags},{random.normal(50, 9):.2f}")
    Path(path).write_text("\n".join(lines) + "\n")
    return np.array(labels)


def as_flags(settings):
    return [word for setting in settings for word in ("--set", setting)]


class Sparsedist:
    """Runs the program in the current folder."""

    def __init__(self):
        self.started = []

    @staticmethod
    def command(arguments, ranks):
        launcher = [os.environ.get("MPIEXEC", "mpirun"), "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, PROGRAM, *map(str, arguments)]

    def run(self, *arguments, ranks=1, status=0, under=(), **environment):
        done = subprocess.run(
            ["timeout", "120", *under, *self.command(arguments, ranks)],
            env=ENVIRONMENT | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def train(self, *settings, out="run", flags=(), job="job.yaml", **options):
        return self.run("train", job, "--out", out, *flags, *as_flags(settings), **options)

    def resume(self, *settings, **options):
        return self.train(*settings, flags=["--resume"], **options)

    def start(self, *settings, ranks=1):
        """Resumes `run` in the background, for ever."""
        arguments = ["train", "job.yaml", "--out", "run", "--resume"]
        command = self.command(arguments + as_flags(["train.epochs=1e8", *settings]), ranks)
        with open("log.txt", "w") as log:
            job = subprocess.Popen(
                command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.started.append(job)
        return job

    def end_started(self):
        for job in self.started:
            if job.poll() is None:
                for pid in children(job):
                    os.kill(pid, signal.SIGKILL)
                job.kill()
                job.wait()


@pytest.fixture
def sd(tmp_path, monkeypatch):
    """The program, in a fresh folder that holds job.yaml and clicks.csv."""
    monkeypatch.chdir(tmp_path)
    Path("job.yaml").write_text(JOB)
    write_clicks("clicks.csv")
    program = Sparsedist()
    yield program
    program.end_started()


def descendants(pid):
    try:
        lists = list(Path(f"/proc/{pid}/task").glob("*/children"))
        found = [int(child) for path in lists for child in path.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []
    return found + [below for child in found for below in descendants(child)]


def children(job):
    """The process ids of a launcher's ranks. MPICH has a process between."""
    return sorted(pid for pid in descendants(job.pid) if not descendants(pid))


def wait_until(condition, job):
    deadline = time.monotonic() + 120
    while not condition():
        assert job.poll() is None and time.monotonic() < deadline, Path("log.txt").read_text()
        time.sleep(0.005)


def wait_for_training(job):
    wait_until(lambda: "training dlrm" in Path("log.txt").read_text(), job)


def only_message(done):
    """The one error message of a job."""
    messages = [line for line in done.stderr.splitlines() if line.startswith("sparsedist:")]
    assert len(messages) == 1, done.stderr
    return messages[0]


def read(path):
    """Every dataset of a file by its path, and every root attribute by '@' and its name."""
    with h5py.File(path) as file:
        found = {f"@{name}": value for name, value in file.attrs.items()}

        def add(name, item):
            if isinstance(item, h5py.Dataset):
                found[name] = item[()]

        file.visititems(add)
    return found


def losses(sd, *settings, **options):
    sd.train(*settings, flags=["--overwrite"], **options)
    return read("run/results.h5")["steps/loss"].tolist()


def state(path):
    """A model's weights and their state."""
    header = ("@", "job", "steps/", "eval/", "events/", "plan/", "data/", "best/")
    header += ("progress/world_size", "task_names", "tasks/", "curves/", "segments/")
    return {name: value for name, value in read(path).items() if not name.startswith(header)}


def checkpoint(folder="run"):
    """A run's latest weights, whether or not they are its best."""
    files = [path for name in ("model.h5", "last.h5") if (path := Path(folder, name)).exists()]
    return max(files, key=lambda path: read(path)["progress/steps"])


def assert_same_model(a, b, tolerance=0):
    a, b = state(a), state(b)
    assert a.keys() == b.keys() and "tables/user/weights" in a
    for name in a:
        np.testing.assert_allclose(a[name], b[name], tolerance, tolerance, err_msg=name)


def snapshot(folder="run"):
    """The bytes of a folder's files, less the cache."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def exact_auc(labels, scores):
    gaps = scores[labels == 1][:, None] - scores[labels == 0][None, :]
    return np.mean((gaps > 0) + 0.5 * (gaps == 0))


def run_from_manual(words):
    """Runs the Python example of docs/formats.md that holds these words. Returns its names."""
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S)
    names = {"np": np}
    exec(next(example for example in examples if words in example), names)
    return names


def renew_checksum(dataset):
    run_from_manual("def renew_checksum")["renew_checksum"](dataset)
