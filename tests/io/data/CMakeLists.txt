sparsedist_test(data RANKS 1 2 3
  SOURCES fixture.cpp batches_test.cpp cache_test.cpp formats_test.cpp fuzz_test.cpp text_test.cpp
  LIBRARIES sparsedist_data LibArchive::LibArchive)
# One translation unit parses GoogleTest once.
set_target_properties(test_data PROPERTIES UNITY_BUILD ON)
