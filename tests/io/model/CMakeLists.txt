sparsedist_test(model_file SOURCES export_test.cpp model_file_test.cpp
  LIBRARIES sparsedist_onnx RANKS 1 2 3 4)
target_compile_definitions(test_model_file PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
