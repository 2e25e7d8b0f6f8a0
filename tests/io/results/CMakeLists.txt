sparsedist_test(results SOURCES results_test.cpp LIBRARIES sparsedist_sinks RANKS 1 2 3)
