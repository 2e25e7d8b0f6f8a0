# shellcheck shell=bash
# Set-up shared by jobs/quickstart.sh, tests/run.sh and cmake/install.sh, which source this file.
#
# On Debian it installs what is missing. Where environment modules are loaded, or there is no apt,
# it installs nothing and CMake finds what the environment provides.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sparsedist
backend=cpu
parquet=no
sanitizer=
conda_mpi=
cmake_options=()

build_packages=(
    g++ cmake ninja-build dpkg-dev file xz-utils
    libopenmpi-dev openmpi-bin libhdf5-openmpi-dev libdnnl-dev
    libyaml-cpp-dev nlohmann-json3-dev libarchive-dev libxxhash-dev zlib1g-dev
    libcli11-dev libfmt-dev libutf8proc-dev libonnx-dev libprotobuf-dev protobuf-compiler
)
report_packages=(python3-h5py python3-matplotlib python3-pandas)
test_packages=(
    ccache libgtest-dev libgmock-dev libbenchmark-dev hdf5-tools
    "${report_packages[@]}" python3-pytest python3-numpy python3-yaml python3-pip python3-wheel
    python3-sklearn python3-venv git
)
# shellcheck disable=SC2034 # for tests/run.sh
slurm_packages=(slurm-wlm munge iproute2 procps)
# shellcheck disable=SC2034 # for .ci/lint
lint_packages=(clang-format-16 clang-tidy-16 libomp-16-dev shellcheck python3-venv)

die() {
    echo "${0##*/}: $1" >&2
    exit "${2:-1}"
}

may_install() { [[ -z ${LOADEDMODULES:-} ]] && command -v apt-get >/dev/null; }

install_missing() {
    may_install || return 0
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package in "$@"; do
        grep -qx installed <<<"$(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null)" ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask an administrator to install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    echo "installing ${missing[*]}"
    "${apt[@]}" update
    # Meanwhile. If that fails, provide_kokkos tries again and says why.
    if [[ -z ${Kokkos_ROOT:-}${Kokkos_DIR:-} ]]; then "$root/cmake/build-kokkos.sh" --download 2>/dev/null & fi
    "${apt[@]}" install -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
    wait
}

# A compiler takes up to 1.5 GiB.
parallel_jobs() {
    local bytes limit
    bytes=$(($(awk '/^MemAvailable/ {print $2}' /proc/meminfo) * 1024))
    limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
    if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
    local jobs=$((bytes / (1536 << 20))) cores
    cores=$(env -u OMP_NUM_THREADS nproc)
    echo $((jobs < 1 ? 1 : jobs < cores ? jobs : cores))
}

# make_once FOLDER COMMAND...: has COMMAND fill FOLDER, unless the same command has done so. It starts
# from nothing, since installers build on what they find. If it fails, a finished folder comes back,
# since an installed program may load libraries from there.
make_once() {
    local folder=$1 command=${*:2}
    # Clones share the cache.
    command=${command//"$root/"/}
    [[ ! -f $folder/complete || $(<"$folder/complete") != "$command" ]] || return 0
    echo "setting up $folder"
    if [[ -f $folder/complete ]]; then rm -rf "$folder.old" && mv "$folder" "$folder.old"; fi
    rm -rf "$folder"
    if ! ("${@:2}"); then
        if [[ -d $folder.old ]]; then rm -rf "$folder" && mv "$folder.old" "$folder"; fi
        die "could not set up $folder"
    fi
    echo "$command" >"$folder/complete"
    rm -rf "$folder.old"
}

# conda_environment FOLDER PACKAGE...
conda_environment() {
    command -v micromamba >/dev/null || die "micromamba is needed to install ${*:2}"
    micromamba create -qy -p "$1" -c conda-forge "${@:2}" >/dev/null
}

# python_environment FOLDER PACKAGE...
python_environment() { /usr/bin/python3 -m venv "$1" && "$1/bin/pip" install --quiet "${@:2}"; }

# Unless the user or a module names a Kokkos, builds one, once, into the user's cache.
provide_kokkos() {
    [[ -z ${Kokkos_ROOT:-}${Kokkos_DIR:-} ]] && may_install || return 0
    local kind=openmp name=openmp
    if [[ $backend == cuda ]]; then kind=cuda name=cuda-sm${CUDA_ARCH:-90}; fi
    export Kokkos_ROOT=$cache/kokkos-$name
    make_once "$Kokkos_ROOT" "$root/cmake/build-kokkos.sh" "$kind" "$Kokkos_ROOT"
}

# Debian 12 has no Apache Arrow. Unless the user names one, takes conda-forge's, once.
provide_arrow() {
    [[ -z ${Parquet_ROOT:-} ]] && may_install || return 0
    export Parquet_ROOT=$cache/arrow
    make_once "$Parquet_ROOT" conda_environment "$Parquet_ROOT" 'libparquet=25'
}

# Debian has no ONNX Runtime. Unless the user names a Python with these packages, makes one, once.
provide_python() {
    [[ -z ${SPARSEDIST_PACKAGE_PYTHON:-} ]] && may_install || return 0
    export SPARSEDIST_PACKAGE_PYTHON=$cache/python/bin/python
    make_once "$cache/python" python_environment "$cache/python" \
        h5py matplotlib pandas pyyaml xxhash onnx onnxruntime pytest nbclient ipykernel
}

# Not every CUDA Toolkit comes with these two, which read the kernels' machine code.
provide_disassembler() {
    local folder=$cache/disassembler
    PATH=$PATH:$folder/nvidia/cu13/bin
    if command -v cuobjdump >/dev/null && command -v nvdisasm >/dev/null; then return; fi
    may_install || return 0
    make_once "$folder" /usr/bin/python3 -m pip install --quiet --root-user-action=ignore \
        --target "$folder" nvidia-cuda-cuobjdump==13.2.86 nvidia-cuda-nvdisasm==13.2.86
}

# Today's compiler and libraries, with the MPI that $conda_mpi names, in place of the system's.
provide_conda() {
    local stack=$cache/conda-$conda_mpi
    [[ $conda_mpi == openmpi || $conda_mpi == mpich ]] || die "--conda takes openmpi or mpich" 2
    [[ $backend$sanitizer$parquet == cpuno ]] || die "--conda is for the plain CPU build" 2
    make_once "$stack" conda_environment "$stack" "$conda_mpi=5" "hdf5=2.*=mpi_$conda_mpi*" \
        'onednn=3.*=omp*' fmt yaml-cpp cli11 nlohmann_json libarchive xxhash zlib libutf8proc \
        libprotobuf onnx gtest gmock benchmark gcc gxx
    export PATH=$stack/bin:$PATH CMAKE_PREFIX_PATH=$stack
    export CC=$stack/bin/gcc CXX=$stack/bin/g++
    build_dir=$root/build-$conda_mpi
}

# build program|product|tests: sets everything up, and builds into $build_dir for $backend.
build() {
    local options=("${cmake_options[@]}") packages=("${build_packages[@]}")
    local targets=(product)
    if [[ $1 == program ]]; then targets=(sparsedist); fi
    build_dir=$root/build
    if [[ $backend == cuda ]]; then
        build_dir=$root/build-cuda
        PATH=$PATH:/usr/local/cuda/bin
        command -v nvcc >/dev/null || die "--cuda needs the CUDA Toolkit (12 or later) and NCCL"
        options+=(-DCMAKE_CUDA_ARCHITECTURES="${CUDA_ARCH:-90}")
    fi
    if [[ $1 == tests ]]; then
        packages+=("${test_packages[@]}") options+=(-DSPARSEDIST_TESTS=ON) targets=(all)
    elif [[ ! -f $build_dir/CMakeCache.txt ]]; then
        options+=(-DSPARSEDIST_TESTS=OFF)
    fi
    if [[ $sanitizer ]]; then build_dir=$root/build-$sanitizer; fi
    if [[ $sanitizer == thread ]]; then targets=(races); fi

    install_missing "${packages[@]}"
    export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(parallel_jobs)}
    provide_kokkos
    if [[ $conda_mpi ]]; then provide_conda; fi
    if [[ $1 == tests && ! $sanitizer ]]; then provide_python; fi
    if [[ $backend == cuda && $1 == tests ]]; then provide_disassembler; fi
    if [[ $parquet == yes ]]; then
        provide_arrow
        options+=(-DSPARSEDIST_PARQUET=ON)
    fi
    # These are only the defaults of a new build folder.
    if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
    if [[ $1 == tests ]] && command -v ccache >/dev/null; then
        export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
        export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root} # so that build folders share their objects
    fi
    cmake -S "$root" -B "$build_dir" --preset "${sanitizer:-$backend}" --log-level=WARNING \
        "${options[@]}" >/dev/null
    cmake --build "$build_dir" --target "${targets[@]}"
}
