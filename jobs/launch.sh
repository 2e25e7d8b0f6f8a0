#!/bin/bash
# Usage: jobs/launch.sh cpu|cuda ARGUMENT...
#
# Runs sparsedist on every task of the current Slurm job. The launcher replaces this script, so a
# signal sent to it reaches the ranks.
#
#   LAUNCHER        srun (default) or mpirun
#   SLURM_MPI_TYPE  what srun --mpi would say (default: what suits the program's MPI, if Slurm has it)
#   SPARSEDIST      the program (default: this checkout's CPU or CUDA build; outside a checkout, the
#                   one on the PATH)
set -euo pipefail
root=$(dirname "$0")/..

die() {
    echo "launch.sh: $1" >&2
    exit 2
}

case ${1:-} in
cpu) program=$root/build/bin/sparsedist ;;
cuda) program=$root/build-cuda/bin/sparsedist ;;
*) die "usage: jobs/launch.sh cpu|cuda ARGUMENT..." ;;
esac
shift
[[ -f $root/jobs/quickstart.sh ]] || program=sparsedist
program=${SPARSEDIST:-$program}
command -v "$program" >/dev/null || die "$program is not built or installed; see docs/install.md"

case ${LAUNCHER:-srun} in
srun)
    case $(ldd "$(command -v "$program")" 2>&1) in
    *libmpi.so.12* | *libmpich.so*) suitable=pmi2 ;;
    *libmpi_*.so.12*) suitable=cray_shasta ;;
    *) suitable=pmix ;;
    esac
    if [[ -z ${SLURM_MPI_TYPE:-} && $(srun --mpi=list 2>&1) == *$suitable* ]]; then
        export SLURM_MPI_TYPE=$suitable
    fi
    # srun may not inherit --cpus-per-task, and by default it lets ranks wait for a dead one.
    exec srun --kill-on-bad-exit=1 \
        ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} "$program" "$@"
    ;;
mpirun) exec mpirun --bind-to none "$program" "$@" ;;
*) die "LAUNCHER must be srun or mpirun, not '$LAUNCHER'" ;;
esac
