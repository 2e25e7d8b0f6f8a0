# Lets Open MPI run as root and on more ranks than cores or GPUs, and start quickly on one host.
# Tests share the cores, so idle OpenMP threads sleep.
set(SPARSEDIST_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_pml=ob1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
  OMPI_MCA_btl=self,vader OMP_WAIT_POLICY=passive SPARSEDIST_SHARE_GPU=1
  MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONDONTWRITEBYTECODE=1)

sparsedist_find_python(SPARSEDIST_PYTHON h5py pytest yaml)

# sparsedist_add_test(NAME [NO_GPU] COMMAND word... [ENVIRONMENT name=value...] [PROCESSORS count])
# Status 77 means skipped, as in the CUDA build without a GPU. The time-out exposes hangs.
function(sparsedist_add_test name)
  cmake_parse_arguments(arg "NO_GPU" "PROCESSORS" "COMMAND;ENVIRONMENT" ${ARGN})
  if(SPARSEDIST_CUDA AND NOT arg_NO_GPU)
    list(PREPEND arg_COMMAND with_device)
  endif()
  if(NOT arg_PROCESSORS)
    set(arg_PROCESSORS 1)
  endif()
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set(environment ${SPARSEDIST_TEST_ENVIRONMENT} ${SPARSEDIST_SANITIZER_ENVIRONMENT} ${arg_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600 SKIP_RETURN_CODE 77 PROCESSORS ${arg_PROCESSORS} ENVIRONMENT "${environment}")
endfunction()

# sparsedist_test(NAME [NO_GPU] SOURCES file... [LIBRARIES target...] [RANKS count...] [MAIN target])
# One GoogleTest program, registered once for each count of ranks.
function(sparsedist_test name)
  cmake_parse_arguments(arg "" "MAIN" "SOURCES;LIBRARIES;RANKS" ${ARGN})
  if(NOT arg_MAIN)
    set(arg_MAIN sparsedist_test_main)
  endif()
  if(NOT arg_RANKS)
    set(arg_RANKS 1)
  endif()
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${arg_MAIN} ${arg_LIBRARIES})
  target_compile_options(test_${name} PRIVATE -O0) # tests compile in half the time
  foreach(ranks IN LISTS arg_RANKS)
    sparsedist_add_test(${name}.np${ranks} ${arg_UNPARSED_ARGUMENTS} PROCESSORS ${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}>)
  endforeach()
endfunction()

# sparsedist_skipped_test(NAME REASON)
function(sparsedist_skipped_test name reason)
  sparsedist_add_test(${name} NO_GPU COMMAND sh -c "echo \"skipped: $0\" && exit 77" "${reason}")
endfunction()

# sparsedist_pytest(NAME FILE [NO_GPU] [ENVIRONMENT name=value...] [UNDER word...])
# A file of Python tests, optionally run under a wrapper.
function(sparsedist_pytest name file)
  cmake_parse_arguments(arg "" "" "ENVIRONMENT;UNDER" ${ARGN})
  if(NOT SPARSEDIST_PYTHON)
    sparsedist_skipped_test(${name} "no python3 has pytest, h5py and yaml")
    return()
  endif()
  sparsedist_add_test(${name} ${arg_UNPARSED_ARGUMENTS} ENVIRONMENT ${arg_ENVIRONMENT}
    COMMAND ${arg_UNDER} ${SPARSEDIST_PYTHON} -m pytest -q -rs -p no:cacheprovider
      ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endfunction()
