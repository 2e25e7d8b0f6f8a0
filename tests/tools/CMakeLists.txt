# The scripts that users run.

sparsedist_pytest(gpu_check test_gpu_check.py ENVIRONMENT BIN=$<TARGET_FILE_DIR:sparsedist>)

if(SPARSEDIST_CUDA)
  sparsedist_add_test(no_device NO_GPU ENVIRONMENT CUDA_VISIBLE_DEVICES=-1
    COMMAND sh -c "\"$0\" doctor 2>&1 || echo status $?" $<TARGET_FILE:sparsedist>)
  set_tests_properties(no_device PROPERTIES
    PASS_REGULAR_EXPRESSION "^sparsedist: error: found no CUDA device[^\n]*\nstatus 1\n$")
  sparsedist_pytest(machine_code test_machine_code.py NO_GPU
    UNDER ${CMAKE_CURRENT_SOURCE_DIR}/disassembler-or-skip
    ENVIRONMENT KERNELS=$<TARGET_FILE:sparsedist_kernels>)
else()
  sparsedist_pytest(slurm ../e2e/slurm_scripts.py UNDER ${CMAKE_CURRENT_SOURCE_DIR}/slurm-or-skip
    ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>)
endif()
