# A project of its own, which uses an installed sparsedist:
#
#   cmake -S PREFIX/share/sparsedist/example -B example -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build example
#   mpirun -n 3 example/two_towers
cmake_minimum_required(VERSION 3.25)
project(two_towers LANGUAGES CXX)
find_package(sparsedist 0.1 REQUIRED)

add_executable(two_towers two_towers.cpp)
target_link_libraries(two_towers PRIVATE sparsedist::sparsedist)
configure_file(job.yaml job.yaml COPYONLY)
target_compile_definitions(two_towers PRIVATE EXAMPLE_JOB="${CMAKE_CURRENT_BINARY_DIR}/job.yaml")
