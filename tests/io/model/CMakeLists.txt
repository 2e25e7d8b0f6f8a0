sparsedist_test(model_file SOURCES model_file_test.cpp LIBRARIES sparsedist_model_file RANKS 1 2 3 4)
