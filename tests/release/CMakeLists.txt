# What is promised to others: the layers, the set-up, the public headers and library, and the
# installed tree.

sparsedist_pytest(layers test_layers.py NO_GPU)
sparsedist_pytest(setup test_setup.py NO_GPU)
if(NOT SPARSEDIST_LIBRARY)
  sparsedist_skipped_test(library "this Kokkos cannot go into a shared library")
  return()
endif()

# Each public header alone, with nothing on the include path but the others.
set(public ${PROJECT_SOURCE_DIR}/apps/library/include)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${public} ${public}/*.hpp)
foreach(header IN LISTS headers ITEMS sparsedist/detail/serialize.hpp)
  cmake_path(GET header STEM name)
  sparsedist_add_test(header.${name} NO_GPU COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
    -Wall -Wextra -Wpedantic -Werror -I${public} -I${PROJECT_BINARY_DIR}/apps/library/include
    -include ${header} -x c++ /dev/null)
endforeach()

add_executable(library_user library_user.cpp)
target_link_libraries(library_user PRIVATE sparsedist::sparsedist)
target_compile_options(library_user PRIVATE -O0 ${warnings})
sparsedist_pytest(library ../e2e/library.py ENVIRONMENT
  SPARSEDIST=$<TARGET_FILE:sparsedist> LIBRARY_USER=$<TARGET_FILE:library_user>)

# Only so that the linters see it: the test builds the installed copy.
add_library(example_objects OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/apps/example/two_towers.cpp)
target_link_libraries(example_objects PRIVATE sparsedist::sparsedist)
target_compile_definitions(example_objects PRIVATE EXAMPLE_JOB="")

if(SPARSEDIST_SANITIZE)
  sparsedist_skipped_test(install "a user's program cannot load a library built with sanitizers")
  return()
endif()
sparsedist_pytest(install test_install.py ENVIRONMENT
  BUILD_DIR=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER})
