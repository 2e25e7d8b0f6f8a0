# `cmake/install.sh --conda MPI` builds this clone with it, and tests the package in a new
# environment. That script also provides the Kokkos that is linked in.
package:
  name: sparsedist
  version: "0.1.0"

source:
  path: ../..

build:
  string: ${{ mpi }}_py${{ python | version_to_buildstring }}_h${{ hash }}
  script:
    env:
      Kokkos_ROOT: ${{ env.get("Kokkos_ROOT") }}
    content: |
      export CMAKE_PREFIX_PATH=$PREFIX
      cmake -S . -B build -G Ninja $CMAKE_ARGS -DSPARSEDIST_TESTS=OFF \
        -DSPARSEDIST_REPORT_PYTHON="$PYTHON" -DSPARSEDIST_PYTHON_FOLDER="${SP_DIR#"$PREFIX"/}"
      cmake --build build --parallel "$CPU_COUNT"
      cmake --install build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - ${{ mpi }} 5.*
    - hdf5 2.* mpi_${{ mpi }}*
    - onednn 3.* omp*
    - cli11
    - fmt
    - libarchive
    - libgomp
    - libprotobuf
    - libutf8proc
    - nlohmann_json
    - onnx
    - python
    - xxhash
    - yaml-cpp
    - zlib
  run:
    - h5py
    - matplotlib-base
    - onnx
    - pandas
    - python
    - python-xxhash
    - pyyaml

tests:
  - script:
      # A package is often built in a container, as root and on one core.
      - export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
      - export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
      - mpirun -n 2 sparsedist train "$PREFIX/share/sparsedist/jobs/example.yaml" --out run
      - sparsedist-report run
      - python -c 'import sparsedist; sparsedist.load_model("run").export("model.onnx")'
      - python -c 'import onnx; onnx.checker.check_model("model.onnx")'

about:
  summary: Trains click and recommendation models whose embedding tables outgrow one device
