add_library(sparsedist_results STATIC
  bench.cpp csv.cpp eval_rows.cpp history.cpp json.cpp plan_rows.cpp predictions.cpp
  recommendations.cpp results.cpp run_folder.cpp sinks.cpp trace.cpp vectors.cpp)
target_link_libraries(sparsedist_results
  PUBLIC sparsedist_lib sparsedist_hdf5 PRIVATE nlohmann_json::nlohmann_json)
