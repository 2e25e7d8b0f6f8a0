# UNTRIED: Spack has never built this recipe. See docs/install.md.
# Spack fills the names below at run time, out of the linters' sight.
# ruff: noqa: F403, F405, I001
# mypy: ignore-errors
from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage

from spack.package import *


class Sparsedist(CMakePackage, CudaPackage):
    """Trains click and recommendation models whose embedding tables outgrow one device."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the clone that holds this recipe

    version("main", branch="main")

    variant("parquet", default=False, description="Read Parquet files")
    variant("report", default=True, description="Bring the Python packages of sparsedist-report")

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx")
        depends_on("cmake@3.25:")
        depends_on("cli11@2.1:")
        depends_on("nlohmann-json")
        depends_on("xxhash@0.8:")
        depends_on("onnx@1.12:")

    depends_on("mpi")
    depends_on("hdf5@1.10.7:")
    depends_on("fmt@9:")
    depends_on("yaml-cpp@0.7:")
    depends_on("utf8proc@2.6:")
    depends_on("protobuf@3.21:")
    depends_on("iconv")
    depends_on("libarchive@3.6:+iconv")
    depends_on("zlib-api")
    depends_on("arrow@19:+parquet+snappy+zstd+zlib+lz4+brotli", when="+parquet")
    depends_on("kokkos@3.4:4+pic cxxstd=20")

    with when("~cuda"):
        depends_on("kokkos+openmp~cuda")
        depends_on("onednn@2.6: cpu_runtime=omp")

    with when("+cuda"):
        conflicts("cuda_arch=none", msg="name the GPU, as in cuda_arch=90")
        depends_on("cuda@12:")
        for arch in ("80", "86", "89", "90"):
            target = f"cuda_arch={arch}"
            depends_on(f"kokkos+cuda+cuda_lambda+wrapper {target}", when=target)
            depends_on(f"nccl@2.26: {target}", when=target)

    with when("+report"), default_args(type=("build", "run")):
        depends_on("python@3.10:")
        depends_on("py-h5py@3.7:")
        depends_on("py-matplotlib@3.6:")
        depends_on("py-pandas@1.5:")

    def cmake_args(self) -> list[str]:
        args = [
            self.define("SPARSEDIST_TESTS", False),
            self.define_from_variant("SPARSEDIST_CUDA", "cuda"),
            self.define_from_variant("SPARSEDIST_PARQUET", "parquet"),
        ]
        if self.spec.satisfies("+cuda"):
            architectures = self.spec.variants["cuda_arch"].value
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
        if self.spec.satisfies("+report"):
            args.append(self.define("SPARSEDIST_REPORT_PYTHON", self.spec["python"].command.path))
        return args
