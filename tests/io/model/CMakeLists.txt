sparsedist_test(model_file SOURCES model_file_test.cpp LIBRARIES sparsedist_model_file RANKS 1 2 3 4)

add_executable(bench_checkpoint checkpoint_benchmark.cpp)
target_link_libraries(bench_checkpoint PRIVATE sparsedist_job sparsedist_model_file)
