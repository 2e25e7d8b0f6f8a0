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

allow_any_launch
out=$root/runs/quickstart
mpirun -n 2 --bind-to none \
    "$build_dir/bin/sparsedist" train "$root/jobs/example.yaml" --out "$out" --overwrite
printf 'to see the results: %q show %q\n' "$build_dir/bin/sparsedist" "$out/results.h5"
