file(GLOB sources CONFIGURE_DEPENDS run/*.cpp cli/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|export)\\.cpp$")
add_library(sparsedist_commands STATIC ${sources})
target_link_libraries(sparsedist_commands PUBLIC sparsedist_data sparsedist_job sparsedist_model_file)
target_compile_definitions(sparsedist_commands PUBLIC SPARSEDIST_VERSION="${PROJECT_VERSION}")

# The library has no export, and so needs no protobuf.
add_executable(sparsedist cli/export.cpp cli/main.cpp)
target_link_libraries(sparsedist PRIVATE sparsedist_commands sparsedist_onnx CLI11::CLI11)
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
