sparsedist_test(mpi RANKS 1 2 3
  SOURCES collectives_test.cpp host_transport_test.cpp placement_test.cpp transport_test.cpp)

add_executable(misbehave misbehave.cpp)
target_link_libraries(misbehave PRIVATE sparsedist_mpi)
sparsedist_pytest(mpi.failures failures_test.py ENVIRONMENT MISBEHAVE=$<TARGET_FILE:misbehave>)

# The CUDA back end of mpi/, linked with a test double in place of NCCL and the CUDA runtime.
if(NOT TARGET sparsedist_mpi_double)
  return()
endif()

sparsedist_test(nccl_double NO_GPU MAIN sparsedist_test_main_double RANKS 1 2 3
  SOURCES cuda_device_test.cpp transport_test.cpp)
sparsedist_add_test(nccl_double.one_at_a_time NO_GPU ENVIRONMENT NCCL_LAUNCH_ORDER_IMPLICIT=0
  COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_nccl_double>)

add_executable(misbehave_double misbehave.cpp)
target_link_libraries(misbehave_double PRIVATE sparsedist_mpi_double)
sparsedist_pytest(nccl_double.failures nccl_double_test.py NO_GPU
  ENVIRONMENT MISBEHAVE=$<TARGET_FILE:misbehave_double>)
