# What both back ends share. The tests also link it with the CUDA back end and a test double.
add_library(sparsedist_mpi_common OBJECT
  communicator.cpp control.cpp control_group.cpp failure.cpp launcher.cpp mpi_transport.cpp
  node_memory.cpp placement.cpp transport.cpp watchdog.cpp world.cpp)
target_link_libraries(sparsedist_mpi_common
  PUBLIC sparsedist_options MPI::MPI_CXX Threads::Threads
  PRIVATE OpenMP::OpenMP_CXX)
# Vectorises the sum.
set_source_files_properties(mpi_transport.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

if(SPARSEDIST_SANITIZE STREQUAL "address")
  target_sources(sparsedist_mpi_common PRIVATE leak_check.cpp)
endif()

if(TARGET sparsedist_cuda_headers)
  add_library(sparsedist_mpi_cuda OBJECT EXCLUDE_FROM_ALL
    backend_cuda.cpp device_cuda.cpp memory_cuda.cpp nccl_transport.cpp replay_cuda.cpp
    staged_transport.cpp)
  target_link_libraries(sparsedist_mpi_cuda PUBLIC sparsedist_options sparsedist_cuda_headers)
endif()

if(SPARSEDIST_CUDA)
  add_library(sparsedist_mpi STATIC $<TARGET_OBJECTS:sparsedist_mpi_cuda>)
  target_link_libraries(sparsedist_mpi PRIVATE CUDA::cudart ${NCCL_LIBRARY})
else()
  add_library(sparsedist_mpi STATIC backend_cpu.cpp device_cpu.cpp)
endif()
target_link_libraries(sparsedist_mpi PUBLIC sparsedist_mpi_common)
