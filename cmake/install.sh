#!/bin/bash
# Installs what is missing, builds, and installs sparsedist or makes its Debian package.
set -euo pipefail
# shellcheck source=cmake/setup.sh
. "$(dirname "$0")/setup.sh"

usage="usage: cmake/install.sh [--cuda] [--parquet] PREFIX
       cmake/install.sh [--cuda] --deb
  --cuda     build for NVIDIA GPUs
  --parquet  also read Parquet files; micromamba fetches Apache Arrow
  --deb      make a Debian package in the build folder"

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
    build program
    cpack --config "$build_dir/CPackConfig.cmake" -B "$build_dir"
else
    prefix=$(realpath -m "${destinations[0]}")
    { mkdir -p "$prefix" && [[ -w $prefix ]]; } || die "cannot write to $prefix" 2
    build program
    cmake --install "$build_dir" --prefix "$prefix" >/dev/null
    printf 'installed; to use it: export PATH=%q:%s\n' "$prefix/bin" "\$PATH"
fi
