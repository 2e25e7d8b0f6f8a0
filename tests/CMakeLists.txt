find_package(GTest REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

add_library(sparsedist_test_main STATIC main.cpp)
target_link_libraries(sparsedist_test_main PUBLIC GTest::gtest sparsedist_mpi)

add_executable(with_device with_device.cpp)
target_link_libraries(with_device PRIVATE sparsedist_mpi)

add_subdirectory(doubles)
add_subdirectory(mpi)
add_subdirectory(tools)
add_subdirectory(lib)
add_subdirectory(io/model)
add_subdirectory(io/results)
add_subdirectory(io/job)
add_subdirectory(io/data)
if(NOT SPARSEDIST_SANITIZE)
  add_subdirectory(benchmarks)
endif()
add_subdirectory(e2e)
add_subdirectory(large)
add_subdirectory(release)

# What the thread sanitizer runs.
add_custom_target(races DEPENDS test_data $<TARGET_NAME_IF_EXISTS:test_gpu_double>)
