#!/bin/bash
# Installs what is missing, builds, and runs the tests.
set -euo pipefail
# shellcheck source=cmake/setup.sh
. "$(dirname "$0")/../cmake/setup.sh"

usage="usage: tests/run.sh [--cuda] [--slurm] [--parquet] [-- CTEST-OPTION...]
  --cuda     test the CUDA build; tests that need a GPU are skipped without one
  --slurm    also install Slurm's daemons, without which the cluster tests are skipped
  --parquet  also build and test the Parquet reader; micromamba fetches Apache Arrow"

while (($# > 0)); do
    case $1 in
    --cuda) backend=cuda ;;
    --slurm) test_packages+=(slurm-wlm munge iproute2 procps) ;;
    --parquet) parquet=yes ;;
    -h | --help) echo "$usage" && exit ;;
    --) shift && break ;;
    *) die "unknown argument '$1'"$'\n'"$usage" 2 ;;
    esac
    shift
done

build tests
ctest --test-dir "$build_dir" --output-on-failure --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" "$@"
