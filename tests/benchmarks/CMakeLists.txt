foreach(name kernels overlap step)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE sparsedist_data sparsedist_job sparsedist_lib)
endforeach()

add_executable(bench_checkpoint checkpoint.cpp)
target_link_libraries(bench_checkpoint PRIVATE sparsedist_job sparsedist_model_file)

add_executable(bench_retrieval retrieval.cpp)
target_link_libraries(bench_retrieval PRIVATE sparsedist_kernels)

# Only that it runs: no test looks at a time.
sparsedist_add_test(bench_step PROCESSORS 2 COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
  $<TARGET_FILE:bench_step> ${PROJECT_SOURCE_DIR}/jobs/example.yaml)
