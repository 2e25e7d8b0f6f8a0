add_library(sparsedist_lib_test_support OBJECT
  support/experiment.cpp support/reference.cpp support/reference_models.cpp
  support/reference_pruning.cpp)
target_compile_options(sparsedist_lib_test_support PRIVATE -O1)
target_link_libraries(sparsedist_lib_test_support PUBLIC sparsedist_lib GTest::gtest)

sparsedist_test(lib RANKS 1 2 3 4 LIBRARIES sparsedist_lib_test_support
  SOURCES graph_test.cpp kernels_test.cpp metrics_test.cpp pipeline_test.cpp pruning_test.cpp
    training_test.cpp)
if(SPARSEDIST_SANITIZE)
  sparsedist_skipped_test(allocation "it replaces operator new, and so does the sanitizer")
else()
  sparsedist_test(allocation RANKS 1 2 3 LIBRARIES sparsedist_lib_test_support
    SOURCES allocation_test.cpp)
endif()
sparsedist_test(sharding RANKS 1 2 3 4 LIBRARIES sparsedist_lib_test_support
  SOURCES sharding_test.cpp)
sparsedist_test(planner LIBRARIES sparsedist_lib_test_support SOURCES planner_test.cpp)
