sparsedist_test(results SOURCES results_test.cpp LIBRARIES sparsedist_results RANKS 1 2 3)
