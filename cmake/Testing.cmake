# Lets Open MPI run as root and on more ranks than cores, and start quickly on one host.
set(SPARSEDIST_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1)

# sparsedist_test(NAME SOURCES file... [LIBRARIES target...] [RANKS count...])
# One GoogleTest program, registered once for each count of ranks. The time-out exposes hangs.
function(sparsedist_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES;RANKS" ${ARGN})
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE sparsedist_test_main ${arg_LIBRARIES})
  target_compile_options(test_${name} PRIVATE -O0) # tests compile in half the time
  if(NOT arg_RANKS)
    set(arg_RANKS 1)
  endif()
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}.np${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.np${ranks} PROPERTIES
      TIMEOUT 300 SKIP_RETURN_CODE 77 PROCESSORS ${ranks} ENVIRONMENT "${SPARSEDIST_TEST_ENVIRONMENT}")
  endforeach()
endfunction()
