add_library(sparsedist_prune STATIC
  compact_rows.cpp compact_specs.cpp prune_model.cpp selection.cpp stored_table.cpp
  table_reader.cpp)
target_link_libraries(sparsedist_prune PUBLIC sparsedist_model_file PRIVATE sparsedist_sinks)
