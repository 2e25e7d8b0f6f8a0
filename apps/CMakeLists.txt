add_executable(sparsedist
  bench.cpp
  console.cpp
  convert.cpp
  doctor.cpp
  eval.cpp
  init.cpp
  job_plan.cpp
  main.cpp
  plan.cpp
  predict.cpp
  progress.cpp
  prune.cpp
  recorder.cpp
  session.cpp
  show.cpp
  stopping.cpp
  stored_model.cpp
  timed_run.cpp
  train.cpp
  trainer.cpp
  variations.cpp
  vectors.cpp)
target_link_libraries(sparsedist PRIVATE
  sparsedist_data sparsedist_job sparsedist_prune sparsedist_plan_file sparsedist_sinks
  CLI11::CLI11)
target_compile_definitions(sparsedist PRIVATE SPARSEDIST_VERSION="${PROJECT_VERSION}")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0) # CLI11 compiles in half the time
