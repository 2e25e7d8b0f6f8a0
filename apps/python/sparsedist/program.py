"""Runs the program, on one rank or several."""

import ctypes
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .errors import InputError, SparsedistError, Stopped

# So that a container's root user, or more ranks than cores, need no flags of Open MPI's.
LAUNCH_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
PR_SET_PDEATHSIG = 1


def _find(name: str) -> str | None:
    """On the PATH, or in this Python's environment even if that is not activated."""
    return shutil.which(name) or shutil.which(name, path=str(Path(sys.executable).parent))


def _command(arguments: Sequence[str], ranks: int) -> list[str]:
    if ranks < 1:
        raise InputError(f"ranks must be at least 1, not {ranks}")
    program = _find(os.environ.get("SPARSEDIST") or "sparsedist")
    if not program:
        raise SparsedistError(
            "the program sparsedist is not on the PATH; install it as its README says, or name it "
            "in the environment variable SPARSEDIST"
        )
    if launcher := os.environ.get("SPARSEDIST_LAUNCHER"):
        return [*shlex.split(launcher), "-n", str(ranks), program, *arguments]
    if ranks == 1:
        return [program, *arguments]
    # One that was installed with the program is of its own MPI.
    mpirun = shutil.which("mpirun", path=str(Path(program).parent)) or _find("mpirun")
    if not mpirun:
        raise SparsedistError("several ranks need mpirun on the PATH, or SPARSEDIST_LAUNCHER")
    return [mpirun, "--bind-to", "none", "-n", str(ranks), program, *arguments]


class _Launch:
    """The ranks of one command. They have a session of their own, so that Ctrl-C comes here
    first; they end if this process does."""

    def __init__(self, command: list[str], errors: int, environment: Mapping[str, str]) -> None:
        prctl = ctypes.CDLL(None).prctl
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**LAUNCH_DEFAULTS, **os.environ, **environment},
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )
        self.is_training = False

    def follow(self, on_line: Callable[[str], None]) -> int:
        """After Ctrl-C a run saves first, unless another one follows."""
        try:
            self._read(on_line)
        except KeyboardInterrupt:
            if self.is_training:
                self.process.send_signal(signal.SIGUSR1)
                self._read(on_line)
            raise
        finally:
            self._end()
        return self.process.returncode

    def _read(self, on_line: Callable[[str], None]) -> None:
        for line in self.process.stdout or ():
            self.is_training |= line.startswith("training ")
            on_line(line.rstrip("\n"))
        self.process.wait()

    def _end(self) -> None:
        try:
            self.process.terminate()  # a launcher passes it on, and waits for its ranks
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        finally:
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
            if self.process.stdout:
                self.process.stdout.close()


def run(
    arguments: Sequence[object],
    *,
    ranks: int = 1,
    names: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Returns what it prints, and passes its warnings on. In both, and in errors, each key of
    `names`, a scratch file, is called by its value."""

    def renamed(text: str) -> str:
        for path, name in (names or {}).items():
            text = text.replace(path, name)
        return text

    lines: list[str] = []
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        launch = _Launch(
            _command([*map(str, arguments)], ranks), errors.fileno(), environment or {}
        )
        status = launch.follow(lambda line: (on_line or lines.append)(renamed(line)))
        errors.seek(0)
        complaints = renamed(errors.read())
    for warning in re.findall(r"^warning: (.*)", complaints, re.M):
        # Every line of a frame's file has all its columns.
        if absent := re.match(r"(frame.jsonl): no line has the column (.*)", warning):
            raise InputError(f"{absent[1]}: there is no column {absent[2]}")
        warnings.warn(warning, stacklevel=3)
    if status == 0:
        return "\n".join(lines) + "\n"
    if status == 75:
        raise Stopped("the run has saved and stopped; resume=True continues it")
    # What follows the message is the launcher's.
    found = re.search(
        r"^sparsedist: (?:error(?: on rank \d+ \(.*?\))?: )?(.*(?:\n .*)*)", complaints, re.M
    )
    message = found[1] if found else f"sparsedist ended with status {status}\n{complaints}".strip()
    raise (InputError if found and status == 2 else SparsedistError)(message)
