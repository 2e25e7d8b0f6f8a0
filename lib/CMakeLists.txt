add_subdirectory(events)
add_subdirectory(kernels)

# Apart from the library, since the tests also link them with doubles of the kernels and of CUDA.
add_library(sparsedist_lib_objects OBJECT
  data/staged_batch.cpp
  embedding/lookup_exchange.cpp embedding/relay.cpp embedding/route_plan.cpp embedding/splits.cpp
  embedding/table_store.cpp embedding/table_update.cpp embedding/trained_rows.cpp
  graph/buffer_plan.cpp graph/dense_parameters.cpp graph/frame.cpp graph/graph.cpp
  graph/stages.cpp graph/tracer.cpp
  graph/ops/combinations.cpp graph/ops/ids.cpp graph/ops/inputs.cpp graph/ops/linear.cpp
  graph/ops/pointwise.cpp
  metrics/click_totals.cpp metrics/evaluate.cpp metrics/score_histogram.cpp
  model/model.cpp
  models/custom.cpp models/models.cpp models/node_keys.cpp
  optim/optimizer.cpp
  pruning/compact_store.cpp
  pipeline/call_model.cpp pipeline/dense_tasks.cpp pipeline/executor.cpp pipeline/pipeline.cpp
  pipeline/recorder.cpp pipeline/schedule.cpp pipeline/schedule_check.cpp pipeline/schedules.cpp
  pipeline/sparse_tasks.cpp pipeline/step_tasks.cpp
  pruning/pruner.cpp pruning/remap.cpp
  sharding/advice.cpp sharding/cluster.cpp sharding/cost_model.cpp sharding/cuts.cpp
  sharding/forecast.cpp sharding/layout.cpp sharding/packing.cpp sharding/planner.cpp
  sharding/search.cpp sharding/workload.cpp)
target_link_libraries(sparsedist_lib_objects PRIVATE sparsedist_options)
add_library(sparsedist_lib STATIC $<TARGET_OBJECTS:sparsedist_lib_objects>)
target_link_libraries(sparsedist_lib PUBLIC sparsedist_events sparsedist_kernels sparsedist_mpi)
