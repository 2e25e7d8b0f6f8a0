add_library(sparsedist_model_file STATIC
  catalogue_rows.cpp compact_rows.cpp compact_specs.cpp fitted_rows.cpp given_vectors.cpp growth.cpp
  header.cpp host_window.cpp inheritance.cpp model_file.cpp prune_model.cpp row_filler.cpp save.cpp
  selection.cpp start_rows.cpp stored_table.cpp table_reader.cpp vector_file.cpp)
target_link_libraries(sparsedist_model_file PUBLIC sparsedist_results PRIVATE sparsedist_data)
set_source_files_properties(save.cpp PROPERTIES COMPILE_OPTIONS -O3) # vectorises all_finite
