sparsedist_test(data RANKS 1 2 3
  SOURCES fixture.cpp batches_test.cpp cache_test.cpp formats_test.cpp fuzz_test.cpp hdf5_test.cpp
    cell_kinds_test.cpp events_test.cpp join_test.cpp lines_test.cpp spellings_test.cpp
    targets_test.cpp text_test.cpp time_test.cpp
  LIBRARIES sparsedist_data LibArchive::LibArchive)

# Apart, since it stands in for the system's reads and writes.
sparsedist_test(pages RANKS 1 2 3 SOURCES fixture.cpp pages_test.cpp
  LIBRARIES sparsedist_data sparsedist_model_file LibArchive::LibArchive)
set_target_properties(test_pages PROPERTIES ENABLE_EXPORTS ON)

find_package(benchmark REQUIRED)
add_executable(bench_data data_benchmark.cpp)
target_link_libraries(bench_data PRIVATE sparsedist_data sparsedist_job benchmark::benchmark)

if(SPARSEDIST_PARQUET)
  find_package(Parquet REQUIRED)
  sparsedist_test(parquet RANKS 1 2 3 SOURCES fixture.cpp parquet_test.cpp
    LIBRARIES sparsedist_data LibArchive::LibArchive)
  target_include_directories(test_parquet SYSTEM PRIVATE # sparsedist_data links Arrow
    $<TARGET_PROPERTY:Parquet::parquet_shared,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  sparsedist_skipped_test(parquet "this build has no Parquet; try tests/run.sh --parquet")
endif()
