add_library(sparsedist_model_file STATIC checksum.cpp header.cpp model_file.cpp writer.cpp)
target_link_libraries(sparsedist_model_file PUBLIC sparsedist_results)
set_source_files_properties(model_file.cpp PROPERTIES COMPILE_OPTIONS -O3) # vectorises all_finite
