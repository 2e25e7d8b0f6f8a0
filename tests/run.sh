#!/bin/bash
# Installs what is missing, builds, and runs the tests.
set -euo pipefail
# shellcheck source=cmake/setup.sh
. "$(dirname "$0")/../cmake/setup.sh"

usage="usage: tests/run.sh [--cuda | --sanitize KIND | --conda MPI] [--slurm] [--parquet]
                    [-- CTEST-OPTION...]
  --cuda      test the CUDA build; tests that need a GPU are skipped without one
  --sanitize  address: test for bad accesses, leaks and undefined behaviour, in build-address;
              thread: test the loader and the kernels' lanes for races, in build-thread
  --conda     openmpi or mpich: test with it and conda-forge's current compiler and libraries,
              in build-MPI; needs micromamba
  --slurm     also install Slurm's daemons, without which the cluster tests are skipped
  --parquet   also build and test the Parquet reader; micromamba fetches Apache Arrow"

while (($# > 0)); do
    case $1 in
    --cuda) backend=cuda ;;
    --sanitize)
        [[ ${2:-} == address || ${2:-} == thread ]] || die "--sanitize takes address or thread" 2
        sanitizer=$2 && shift
        ;;
    --conda) conda_mpi=${2:-none} && shift ;;
    --slurm) test_packages+=("${slurm_packages[@]}") ;;
    --parquet) parquet=yes ;;
    -h | --help) echo "$usage" && exit ;;
    --) shift && break ;;
    *) die "unknown argument '$1'"$'\n'"$usage" 2 ;;
    esac
    shift
done
[[ $backend == cpu || ! $sanitizer ]] || die "the sanitizers are for the CPU build" 2

build tests
cd "$root"
if [[ $conda_mpi ]]; then
    where=(--test-dir "$build_dir" --output-on-failure)
else
    where=(--preset "${sanitizer:-$backend}")
fi
ctest "${where[@]}" --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" "$@"
