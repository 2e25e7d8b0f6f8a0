#!/bin/bash
# Usage: build-kokkos.sh openmp|cuda PREFIX | --download
#
# Builds the Kokkos in Debian's Trilinos source into PREFIX; Debian's binary package has only
# the Serial back end. Changes no system setting. CUDA_ARCH picks the GPU (80 to 90; default 90).
set -euo pipefail
if [[ $# != 2 && $* != --download ]]; then
    echo "usage: build-kokkos.sh openmp|cuda PREFIX | --download" >&2 && exit 2
fi
backend=$1
downloads=${XDG_CACHE_HOME:-$HOME/.cache}/sparsedist
tarball=$downloads/kokkos-3.4.01.tar.gz
trilinos_sha256=0ddb47784ba7b8a6b9a07a4822b33be508feb4ccd54301b2a5d10c9e54524b90

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

download() {
    mkdir -p "$downloads" "$work"/{lists/partial,cache,parts}
    # shellcheck disable=SC2016 # apt expands these fields
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' 'Origin: Debian' | sort -u >"$work/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list"
        -o "Dir::Etc::SourceParts=$work/parts" -o "Dir::State::Lists=$work/lists"
        -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    (cd "$work" && "${apt[@]}" source --download-only --tar-only trilinos)
    local trilinos=("$work"/trilinos_*.orig.tar.*)
    sha256sum --check --quiet <<<"$trilinos_sha256 ${trilinos[0]}"
    tar xf "${trilinos[0]}" -C "$work" --strip-components=2 --wildcards \
        --no-wildcards-match-slash '*/packages/kokkos'
    tar czf "$tarball.$$" -C "$work" kokkos
    mv "$tarball.$$" "$tarball"
}

# This Kokkos predates C++20 in nvcc, CUDA 13 and every GPU after Ampere.
update_for_cuda() (
    arch=$1
    cd "$work/kokkos"
    sed -i -e 's/^  --std=c++17|-std=c++17/&|--std=c++20|-std=c++20/' \
        -e "s/^default_arch=.*/default_arch=sm_$arch/" bin/nvcc_wrapper
    sed -i 's/"-std=c++14;-std=c++17/&;-std=c++20/' cmake/kokkos_test_cxx_std.cmake
    sed -i "s/^CHECK_CUDA_ARCH(AMPERE80  sm_80)/CHECK_CUDA_ARCH(AMPERE80 sm_$arch)/" \
        cmake/kokkos_arch.cmake
    cd core/src/Cuda
    sed -i 's/^#ifdef KOKKOS_ENABLE_CUDA$/#if 0/' Kokkos_Cuda_Half.hpp
    if [[ $(nvcc --version) != *'release 12'* ]]; then
        local device='(cudaMemLocation{cudaMemLocationTypeDevice, space.cuda_device()}), 0,'
        sed -i "/cudaMemPrefetchAsync/s/space.cuda_device(),/$device/" Kokkos_CudaSpace.cpp
    fi
    # Without this it compiles, and throws "Unknown device" at the first launch.
    sed -i 's/^      case 86: return 8;/      case 86: case 87: case 89: case 90: return 8;/' \
        Kokkos_Cuda_BlockSize_Deduction.hpp
)

[[ -f $tarball ]] || download
[[ $backend != --download ]] || exit 0
prefix=$(realpath -m "$2")
tar xf "$tarball" -C "$work"

options=(-DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=20 -DCMAKE_INSTALL_PREFIX="$prefix"
    -DCMAKE_POSITION_INDEPENDENT_CODE=ON)
case $backend in
openmp) options+=(-DKokkos_ENABLE_OPENMP=ON) ;;
cuda)
    update_for_cuda "${CUDA_ARCH:-90}"
    options+=(-DKokkos_ENABLE_CUDA=ON -DKokkos_ENABLE_CUDA_LAMBDA=ON -DKokkos_ARCH_AMPERE80=ON
        -DCMAKE_CXX_COMPILER="$work/kokkos/bin/nvcc_wrapper" -DCMAKE_CXX_COMPILER_LAUNCHER=)
    ;;
*) echo "build-kokkos.sh: unknown back end '$backend'" >&2 && exit 2 ;;
esac

if ! { cmake -S "$work/kokkos" -B "$work/build" -G Ninja "${options[@]}" &&
    cmake --build "$work/build" --target install; } >"$work/log" 2>&1; then
    tail -n 40 "$work/log" >&2
    exit 1
fi
