# libsparsedist: the public C++ interface, with everything beneath it inside.
add_library(sparsedist_library SHARED model.cpp pipeline.cpp recording.cpp world.cpp)
add_library(sparsedist::sparsedist ALIAS sparsedist_library)

set(linked_headers ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${linked_headers}/sparsedist/detail)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/mpi/serialize.hpp
  ${linked_headers}/sparsedist/detail/serialize.hpp SYMBOLIC)
target_include_directories(sparsedist_library PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${linked_headers}>)

target_compile_features(sparsedist_library PUBLIC cxx_std_20)
target_link_libraries(sparsedist_library PRIVATE sparsedist_commands)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sparsedist_library PRIVATE LINKER:--version-script=${exports})
target_link_options(sparsedist_library INTERFACE ${sanitizers}) # if any, they must be loaded first
set_target_properties(sparsedist_library PROPERTIES
  OUTPUT_NAME sparsedist EXPORT_NAME sparsedist DEFINE_SYMBOL SPARSEDIST_BUILDING_LIBRARY
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${exports})

if(SPARSEDIST_PARQUET) # a user's program, too, must load the libstdc++ that lies beside Arrow
  get_target_property(arrow_folder sparsedist_data ARROW_FOLDER)
  target_link_options(sparsedist_library INTERFACE
    LINKER:--allow-shlib-undefined,-rpath,${arrow_folder})
endif()
