#!/bin/bash
# Installs what is missing, builds, and installs sparsedist or makes a package of it.
set -euo pipefail
# shellcheck source=cmake/setup.sh
. "$(dirname "$0")/setup.sh"

usage="usage: cmake/install.sh [--cuda] [--parquet] PREFIX
       cmake/install.sh [--cuda] --deb
       cmake/install.sh --conda openmpi|mpich
  --cuda     build for NVIDIA GPUs
  --parquet  also read Parquet files; micromamba fetches Apache Arrow
  --deb      make a Debian package in the build folder
  --conda    make and test a conda package, in the channel build-conda; needs micromamba"

# conda_package MPI
conda_package() {
    local tool=$cache/rattler-build
    [[ $1 == openmpi || $1 == mpich ]] || die "--conda takes openmpi or mpich" 2
    make_once "$tool" conda_environment "$tool" rattler-build
    install_missing g++ cmake ninja-build dpkg-dev xz-utils
    provide_kokkos
    CPU_COUNT=$(parallel_jobs) "$tool/bin/rattler-build" build --log-style plain \
        --recipe "$root/cmake/conda/recipe.yaml" --variant "mpi=$1" \
        --channel conda-forge --output-dir "$root/build-conda"
}

if [[ ${1:-} == --conda ]]; then
    conda_package "${2:-}"
    exit
fi

destinations=()
for argument in "$@"; do
    case $argument in
    --cuda) backend=cuda ;;
    --parquet) parquet=yes ;;
    -h | --help) echo "$usage" && exit ;;
    --deb | [!-]*) destinations+=("$argument") ;;
    *) die "unknown argument '$argument'"$'\n'"$usage" 2 ;;
    esac
done
((${#destinations[@]} == 1)) || die "give either a prefix or --deb"$'\n'"$usage" 2

build_packages+=("${report_packages[@]}")
if [[ ${destinations[0]} == --deb ]]; then
    [[ $parquet == no ]] || die "Debian 12 has no Apache Arrow, so its package cannot read Parquet" 2
    cmake_options+=(-DSPARSEDIST_PARQUET=OFF)
    build product
    cpack --config "$build_dir/CPackConfig.cmake" -B "$build_dir"
else
    prefix=$(realpath -m "${destinations[0]}")
    { mkdir -p "$prefix" && [[ -w $prefix ]]; } || die "cannot write to $prefix" 2
    build product
    cmake --install "$build_dir" --prefix "$prefix" >/dev/null
    printf 'installed; to use it: export PATH=%q:%s\n' "$prefix/bin" "\$PATH"
fi
