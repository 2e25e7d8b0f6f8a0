# Object libraries, since most are linked twice: with this build's kernels, and with the doubles.
function(test_objects name optimisation)
  add_library(${name} OBJECT ${ARGN})
  target_compile_options(${name} PRIVATE ${optimisation})
  target_link_libraries(${name} PUBLIC sparsedist_options GTest::gtest)
endfunction()

test_objects(lib_support -O1
  support/attention_case.cpp support/experiment.cpp support/reference.cpp support/reference_custom.cpp
  support/reference_models.cpp support/reference_pruning.cpp support/reference_sequences.cpp
  support/small_log.cpp support/top_k_case.cpp)
test_objects(lib_tests -O0
  attention_test.cpp graph_test.cpp kernels_test.cpp metrics_test.cpp ops_test.cpp pipeline_test.cpp
  products_test.cpp pruning_test.cpp retrieval_test.cpp tasks_test.cpp top_k_test.cpp training_test.cpp)
test_objects(sharding_tests -O0 large_tables_test.cpp sharding_test.cpp table_options_test.cpp)

sparsedist_test(lib RANKS 1 2 3 4 LIBRARIES lib_tests lib_support sparsedist_lib)
sparsedist_test(sharding RANKS 1 2 3 4 LIBRARIES sharding_tests lib_support sparsedist_lib)
sparsedist_test(planner LIBRARIES lib_support sparsedist_lib SOURCES planner_test.cpp)
if(SPARSEDIST_SANITIZE)
  sparsedist_skipped_test(allocation "it replaces operator new, and so does the sanitizer")
else()
  test_objects(allocation_tests -O0 allocation_test.cpp)
  sparsedist_test(allocation RANKS 1 2 3 LIBRARIES allocation_tests lib_support sparsedist_lib)
endif()

if(NOT TARGET sparsedist_lib_double)
  return()
endif()
set(on_double NO_GPU MAIN sparsedist_test_main_double LIBRARIES lib_support sparsedist_lib_double)
sparsedist_test(lib_double ${on_double} lib_tests sharding_tests RANKS 1 3)
sparsedist_test(gpu_double ${on_double} RANKS 1 2 SOURCES gpu_test.cpp lanes_test.cpp)
if(NOT SPARSEDIST_SANITIZE)
  sparsedist_test(allocation_double ${on_double} allocation_tests)
endif()
