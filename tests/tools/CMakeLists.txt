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
