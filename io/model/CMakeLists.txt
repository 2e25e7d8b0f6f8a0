add_library(sparsedist_model_file STATIC header.cpp host_window.cpp model_file.cpp save.cpp)
target_link_libraries(sparsedist_model_file PUBLIC sparsedist_results)
set_source_files_properties(save.cpp PROPERTIES COMPILE_OPTIONS -O3) # vectorises all_finite
