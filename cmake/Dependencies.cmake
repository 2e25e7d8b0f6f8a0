# docs/install.md repeats these least versions.
include(CheckCXXSourceCompiles)
include(CMakePushCheckState)

# For a library that comes with no CMake package, or with one that cannot be used.
function(sparsedist_require_in_header name folder header condition need)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${folder})
  unset(has_${name} CACHE)
  check_cxx_source_compiles(
    "#include <${header}>\nstatic_assert(${condition});\nint main() {}" has_${name})
  cmake_pop_check_state()
  if(NOT has_${name})
    message(FATAL_ERROR "The ${name} in ${folder} will not do: sparsedist needs ${need}")
  endif()
endfunction()

# For a package that takes only its own major version for compatible.
function(sparsedist_require_version name found least)
  if(found VERSION_LESS least)
    message(FATAL_ERROR "${name} is at version ${found}, but sparsedist needs ${least} or later")
  endif()
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.1 REQUIRED COMPONENTS C CXX)
find_package(Threads REQUIRED)
find_package(OpenMP 4.5 REQUIRED COMPONENTS CXX)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(LibArchive 3.6 REQUIRED)
find_package(ZLIB 1.2.9 REQUIRED)
find_package(Iconv REQUIRED)

find_package(yaml-cpp 0.7 REQUIRED)
set(YAML_CPP_TARGET $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
sparsedist_require_in_header(xxHash ${XXHASH_INCLUDE_DIR} xxhash.h
  "XXH_VERSION_NUMBER >= 800" "0.8 or later")

find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
sparsedist_require_in_header(utf8proc ${UTF8PROC_INCLUDE_DIR} utf8proc.h
  "100 * UTF8PROC_VERSION_MAJOR + UTF8PROC_VERSION_MINOR >= 206" "2.6 or later")

# A recent protobuf brings its own package, which knows of Abseil.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  set(Protobuf_USE_STATIC_LIBS ON) # see io/onnx
  find_package(Protobuf 3.21 REQUIRED)
endif()
file(GLOB python_packages LIST_DIRECTORIES true $ENV{CMAKE_PREFIX_PATH}/lib/python3*/site-packages)
find_path(ONNX_SCHEMA_DIR onnx.proto HINTS ${python_packages} PATH_SUFFIXES onnx REQUIRED)

# Serial or parallel: the ranks write their parts of a file themselves.
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 REQUIRED COMPONENTS C)
sparsedist_require_version(HDF5 "${HDF5_VERSION}" 1.10.7)

# With this component Kokkos leaves the compiler alone: see Cuda.cmake.
find_package(Kokkos REQUIRED OPTIONAL_COMPONENTS separable_compilation)
sparsedist_require_version(Kokkos "${Kokkos_VERSION}" 3.4)
include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

# By default Kokkos is a static library that no shared one can hold.
get_target_property(kokkos_type Kokkos::kokkoscore TYPE)
set(SPARSEDIST_LIBRARY ON)
if(kokkos_type STREQUAL "STATIC_LIBRARY")
  get_target_property(kokkos_archive Kokkos::kokkoscore LOCATION)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -shared -o /dev/null
    -Wl,--whole-archive ${kokkos_archive} -Wl,--no-whole-archive
    RESULT_VARIABLE kokkos_lacks_pic OUTPUT_QUIET ERROR_QUIET)
  if(kokkos_lacks_pic)
    set(SPARSEDIST_LIBRARY OFF)
    message(WARNING "Only the program is built, and not libsparsedist, which needs a Kokkos that "
      "was configured with -DCMAKE_POSITION_INDEPENDENT_CODE=ON")
  endif()
endif()

if(NOT SPARSEDIST_CUDA)
  # Debian's CMake package for oneDNN asks for OpenCL's headers, which nothing here needs.
  find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp HINTS ENV DNNLROOT PATH_SUFFIXES include REQUIRED)
  find_library(DNNL_LIBRARY dnnl HINTS ENV DNNLROOT PATH_SUFFIXES lib REQUIRED)
  sparsedist_require_in_header(oneDNN ${DNNL_INCLUDE_DIR} oneapi/dnnl/dnnl.h
    "100 * DNNL_VERSION_MAJOR + DNNL_VERSION_MINOR >= 206 && DNNL_CPU_RUNTIME == DNNL_RUNTIME_OMP"
    "2.6 or later, built with DNNL_CPU_RUNTIME=OMP")
endif()
