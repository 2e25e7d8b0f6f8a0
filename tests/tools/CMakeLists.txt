# The scripts that users run.

sparsedist_add_test(gpu_check.compare PROCESSORS 2
  COMMAND ${PROJECT_SOURCE_DIR}/tests/gpu_check.sh --only compare $<TARGET_FILE_DIR:sparsedist>)

if(SPARSEDIST_CUDA)
  sparsedist_add_test(no_device NO_GPU ENVIRONMENT CUDA_VISIBLE_DEVICES=-1
    COMMAND sh -c "\"$0\" doctor 2>&1 || echo status $?" $<TARGET_FILE:sparsedist>)
  set_tests_properties(no_device PROPERTIES
    PASS_REGULAR_EXPRESSION "^sparsedist: error: found no CUDA device[^\n]*\nstatus 1\n$")
else()
  sparsedist_pytest(slurm ../e2e/slurm_scripts.py UNDER ${CMAKE_CURRENT_SOURCE_DIR}/slurm-or-skip
    ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>)
endif()

# The whole program with the CUDA back end of mpi/, on the test double. It takes every path that it
# takes on a GPU, except that the portable kernels and the matrix products run on the host.
if(SPARSEDIST_CUDA OR NOT TARGET sparsedist_mpi_double)
  return()
endif()

# Listed as objects, the back end is linked before the CPU's can be taken from its archive.
add_executable(sparsedist_on_double ../doubles/host_kernels.cpp
  $<TARGET_OBJECTS:sparsedist> $<TARGET_OBJECTS:sparsedist_mpi_cuda>)
get_target_property(libraries sparsedist LINK_LIBRARIES)
target_link_libraries(sparsedist_on_double PRIVATE ${libraries} sparsedist_mpi_double Kokkos::kokkos)
set_target_properties(sparsedist_on_double PROPERTIES
  OUTPUT_NAME sparsedist RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/double)

set(multiply _ZN10sparsedist10Multiplier8multiplyENS_6StreamERKNS_7ProductE)
set(sort _ZN10sparsedist10sort_pairsENS_6StreamERNS_13SortablePairsEi)
target_compile_definitions(sparsedist_on_double PRIVATE
  MULTIPLY_SYMBOL="${multiply}" SORT_SYMBOL="${sort}")
target_link_options(sparsedist_on_double PRIVATE LINKER:--wrap=${multiply},--wrap=${sort})

sparsedist_pytest(nccl_double.program ../e2e/on_double.py ENVIRONMENT
  SPARSEDIST=$<TARGET_FILE:sparsedist> SPARSEDIST_ON_DOUBLE=$<TARGET_FILE:sparsedist_on_double>)
