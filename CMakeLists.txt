cmake_minimum_required(VERSION 3.25)
project(sparsedist VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "MPI trainer for click and recommendation models")

option(SPARSEDIST_CUDA "Run on NVIDIA GPUs, with NCCL between them" OFF)
option(SPARSEDIST_TESTS "Build the tests and benchmarks" ON)
option(SPARSEDIST_WERROR "Treat compiler warnings as errors" $ENV{SPARSEDIST_WERROR})
option(CMAKE_UNITY_BUILD "Compile several files at once, since most of the time goes to headers" ON)

set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Only the kernels gain from -O3, and they ask for it themselves.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Python.cmake)

include(cmake/Sanitizers.cmake)

add_library(sparsedist_options INTERFACE)
target_include_directories(sparsedist_options INTERFACE ${PROJECT_SOURCE_DIR})
set(warnings
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${SPARSEDIST_WERROR}>:-Werror>)
target_compile_options(sparsedist_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
target_link_libraries(sparsedist_options INTERFACE fmt::fmt)

# The same objects make the program and the shared library, and are optimised as a program's are.
block()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  string(APPEND CMAKE_CXX_FLAGS " -fno-semantic-interposition")
  add_subdirectory(mpi)
  add_subdirectory(lib)
  add_subdirectory(io)
  add_subdirectory(apps)
endblock()

include(cmake/FirstBuild.cmake)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(SPARSEDIST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
