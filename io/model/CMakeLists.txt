add_library(sparsedist_model_file STATIC
  compact_rows.cpp compact_specs.cpp fitted_rows.cpp header.cpp host_window.cpp model_file.cpp prune_model.cpp
  save.cpp selection.cpp stored_table.cpp table_reader.cpp)
target_link_libraries(sparsedist_model_file PUBLIC sparsedist_results)
set_source_files_properties(save.cpp PROPERTIES COMPILE_OPTIONS -O3) # vectorises all_finite
