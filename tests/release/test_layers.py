"""The rules of docs/architecture.md on who may include and call what."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["mpi", "lib", "io", "apps"]
# A folder includes only itself and those before it.
FOLDERS = """
    mpi
    lib/spec lib/events lib/kernels lib/batch lib/optim lib/graph lib/dense lib/ops lib/models
    lib/tables lib/exchange lib/executor lib/planner lib/metrics lib/pipeline
    io/files io/hdf5 io/data io/job io/results io/model io/onnx
    apps/run apps/cli apps/library apps/example
""".split()
PUBLIC = ("apps/library/include/", "apps/example/", "mpi/serialize.hpp")

# Each library: its headers, its uses, and the folder that may have either.
OWNERS = {
    "MPI": (r"mpi\.h", r"\bP?MPI_\w+", "mpi/"),
    "NCCL": (r"nccl\.h", r"\bnccl[A-Z]\w*", "mpi/"),
    # Its types serve cuBLASLt and CUB too, so only calls count.
    "CUDA's runtime": ("", r"\bcuda[A-Z]\w*\s*\(", "mpi/"),
    "Kokkos": (r"Kokkos\w*\.hpp", r"\bKokkos::", "lib/kernels/"),
}

COMMENT_OR_TEXT = r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'"""


def sources():
    paths = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.[ch]pp")]
    return {str(path.relative_to(ROOT)): path.read_text() for path in paths}


def includes(text):
    return re.findall(r'^\s*#\s*include\s*[<"]([^>"]+)', text, re.M)


def reached(path, files):
    """What a file includes, directly or through the project's headers."""
    found, todo = set(), [path]
    while todo:
        new = set(includes(files.get(todo.pop(), ""))) - found
        found |= new
        todo += new
    return found


def place_of(path):
    """Past the end, for a path in none of the folders."""
    places = (i for i, folder in enumerate(FOLDERS) if path.startswith(folder + "/"))
    return next(places, len(FOLDERS))


def faults_of(path, files):
    if place_of(path) == len(FOLDERS):
        yield "lies in no folder of the architecture"
    for header in includes(files[path]):
        folder = header.split("/")[0]
        if path.startswith(PUBLIC):
            if folder != "sparsedist" and not re.fullmatch(r"[a-z_]+", header):
                yield f"is public, but includes {header}"
        elif folder == "sparsedist":
            if not path.startswith("apps/library/"):
                yield f"lies beneath the public headers, but includes {header}"
        elif folder in [*LAYERS, "tests", "..", "."] and place_of(header) > place_of(path):
            yield f"includes {header}, against the layers' order"

    code = re.sub(COMMENT_OR_TEXT, " ", files[path], flags=re.S)
    headers = reached(path, files)
    for library, (header, use, owner) in OWNERS.items():
        uses = re.search(use, code) or any(re.fullmatch(header, name) for name in headers)
        if uses and not path.startswith(owner):
            yield f"uses {library} outside {owner}"


def test_the_tree_keeps_the_rules():
    files = sources()
    assert {place_of(path) for path in files} >= set(range(len(FOLDERS)))
    assert [f"{path} {fault}" for path in files for fault in faults_of(path, files)] == []


@pytest.mark.parametrize(
    ("path", "text", "complaint"),
    [
        ("mpi/new.cpp", '#include "lib/spec/names.hpp"', "order"),
        ("lib/graph/new.cpp", '#include "lib/dense/frame.hpp"', "order"),
        ("lib/loose.cpp", "", "no folder"),
        ("lib/ops/new.cpp", "#include <io/job/job.hpp>", "order"),
        ("lib/ops/new.cpp", '#include "../io/job/job.hpp"', "order"),
        ("io/job/new.cpp", '#include "apps/cli/commands.hpp"', "order"),
        ("apps/cli/new.cpp", '#include "tests/test_world.hpp"', "order"),
        ("lib/ops/new.cpp", "#include <sparsedist/model.hpp>", "beneath"),
        ("lib/ops/new.cpp", "MPI_Barrier(comm);", "MPI"),
        ("io/hdf5/new.cpp", "MPI_Barrier(MPI_COMM_WORLD);", "MPI"),
        ("apps/cli/new.cpp", '#include "mpi/communicator.hpp"', "MPI"),
        ("lib/ops/new.cpp", "ncclGroupStart();", "NCCL"),
        ("lib/kernels/new.cpp", 'print("//", cudaGetErrorString(status));', "CUDA"),
        ("mpi/new.cpp", "#include <Kokkos_Core.hpp>", "Kokkos"),
        ("lib/graph/new.cpp", '#include "lib/kernels/launch.hpp"', "Kokkos"),
        ("apps/library/include/sparsedist/new.hpp", '#include "lib/spec/names.hpp"', "public"),
        ("mpi/serialize.hpp", "#include <fmt/core.h>", "public"),
    ],
)
def test_a_breach_is_found(path, text, complaint):
    (fault,) = faults_of(path, sources() | {path: text})
    assert complaint in fault
