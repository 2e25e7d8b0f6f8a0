add_library(sparsedist_job STATIC
  changes.cpp data_keys.cpp event_keys.cpp job.cpp job_draft.cpp key_help.cpp model_keys.cpp
  plan_file.cpp scalars.cpp section.cpp table_keys.cpp task_keys.cpp yaml.cpp yaml_text.cpp)
target_link_libraries(sparsedist_job PUBLIC sparsedist_lib PRIVATE sparsedist_data ${YAML_CPP_TARGET})
