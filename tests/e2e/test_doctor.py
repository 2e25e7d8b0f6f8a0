"""sparsedist doctor, and mistakes in launching."""

import os
import re
import socket

import pytest
from conftest import only_message


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_doctor_lists_ranks_versions_and_checked_collectives(sd, ranks):
    report = sd.run("doctor", ranks=ranks).stdout
    rows = re.findall(rf"^ +(\d+)  {re.escape(socket.gethostname())} ", report, re.MULTILINE)
    assert rows == [str(rank) for rank in range(ranks)]
    assert re.search(r"mpi .*\d.*; kokkos \d", report)
    checked = re.findall(r"^(\w+) .* GB/s  correct$", report, re.MULTILINE)
    assert checked == ["ids", "embeddings", "dense"]


def test_doctor_names_ranks_that_share_a_core(sd):
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    assert re.search("2 ranks on .* share 1 core", sd.run("doctor", ranks=2, under=one_core).stderr)


def test_openmp_binding_hides_no_core(sd):
    def own_row(**environment):
        return sd.run("doctor", OMP_NUM_THREADS="", **environment).stdout.splitlines()[1]

    assert own_row(OMP_PROC_BIND="spread", OMP_PLACES="threads") == own_row()


def test_the_launcher_of_another_mpi_is_named(sd):
    done = sd.run("doctor", status=1, PMI_SIZE="2", PMI_RANK="0")
    assert "use the mpirun of the MPI" in only_message(done)
