# ONNX's schema, compiled for the protobuf at hand.
set(schema ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb)
add_custom_command(OUTPUT ${schema}.cc ${schema}.h
  COMMAND protobuf::protoc --cpp_out=lite:${CMAKE_CURRENT_BINARY_DIR} -I${ONNX_SCHEMA_DIR} onnx.proto
  DEPENDS ${ONNX_SCHEMA_DIR}/onnx.proto)
add_library(sparsedist_onnx_schema OBJECT ${schema}.cc)
target_include_directories(sparsedist_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sparsedist_onnx_schema PUBLIC protobuf::libprotobuf-lite)
target_compile_options(sparsedist_onnx_schema PRIVATE -O0 -w)

add_library(sparsedist_onnx STATIC
  bags.cpp description.cpp emitters.cpp export.cpp inputs.cpp items.cpp numbers.cpp onnx_file.cpp
  sequences.cpp tables.cpp tensor.cpp)
target_link_libraries(sparsedist_onnx
  PUBLIC sparsedist_model_file sparsedist_data
  PRIVATE sparsedist_onnx_schema nlohmann_json::nlohmann_json)
# Apache Arrow may load another protobuf, which must not meet this one's symbols.
target_link_options(sparsedist_onnx INTERFACE LINKER:--exclude-libs,libprotobuf-lite.a)
