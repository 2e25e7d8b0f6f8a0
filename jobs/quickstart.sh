#!/bin/bash
# Usage: jobs/quickstart.sh [--cuda | --conda openmpi|mpich]
#
# Installs what is missing, builds, and trains the built-in example on two ranks.
set -euo pipefail
# shellcheck source=cmake/setup.sh
. "$(dirname "$0")/../cmake/setup.sh"

case $* in
'') ;;
--cuda) backend=cuda ;;
--conda\ *) conda_mpi=$2 ;;
-h | --help) echo "usage: jobs/quickstart.sh [--cuda | --conda openmpi|mpich]" && exit ;;
*) die "unknown argument '$*'; the options are --cuda and --conda MPI" 2 ;;
esac

build program

# So that the example also runs in a container, on one core, or on one GPU.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 SPARSEDIST_SHARE_GPU=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
out=$root/runs/quickstart
mpirun -n 2 --bind-to none \
    "$build_dir/bin/sparsedist" train "$root/jobs/example.yaml" --out "$out" --overwrite
printf 'to see the results: %q show %q\n' "$build_dir/bin/sparsedist" "$out/results.h5"
