add_library(sparsedist_commands STATIC
  bench.cpp
  console.cpp
  convert.cpp
  doctor.cpp
  eval.cpp
  init.cpp
  job_plan.cpp
  outputs.cpp
  plan.cpp
  predict.cpp
  progress.cpp
  prune.cpp
  run_recorder.cpp
  session.cpp
  show.cpp
  signals.cpp
  stopping.cpp
  stored_model.cpp
  timed_run.cpp
  train.cpp
  trainer.cpp
  variations.cpp
  vectors.cpp)
target_link_libraries(sparsedist_commands PUBLIC
  sparsedist_data sparsedist_job sparsedist_prune sparsedist_plan_file sparsedist_sinks)
target_compile_definitions(sparsedist_commands PUBLIC SPARSEDIST_VERSION="${PROJECT_VERSION}")

add_executable(sparsedist main.cpp)
target_link_libraries(sparsedist PRIVATE sparsedist_commands CLI11::CLI11)
target_compile_options(sparsedist PRIVATE -O0) # CLI11 compiles in half the time
file(RELATIVE_PATH jobs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sparsedist/jobs)
file(RELATIVE_PATH manual ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DOCDIR}/docs)
target_compile_definitions(sparsedist PRIVATE
  SPARSEDIST_JOBS_FROM_BIN="${jobs}" SPARSEDIST_MANUAL_FROM_BIN="${manual}")

add_custom_target(product DEPENDS sparsedist)
if(SPARSEDIST_LIBRARY)
  add_subdirectory(library)
  add_dependencies(product sparsedist_library)
endif()
