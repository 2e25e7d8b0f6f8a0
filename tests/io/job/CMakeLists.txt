sparsedist_test(job SOURCES job_test.cpp LIBRARIES sparsedist_job)
target_compile_definitions(test_job PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
