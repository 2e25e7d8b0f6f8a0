# The GPU's own code, linked with doubles of CUDA, NCCL, cuBLASLt, CUB and Kokkos's launches.
if(NOT TARGET sparsedist_mpi_cuda)
  sparsedist_skipped_test(double "the headers of CUDA and NCCL were not found")
  return()
endif()

add_library(sparsedist_mpi_double STATIC cuda_double.cpp device_memory.cpp nccl_double.cpp)
target_link_libraries(sparsedist_mpi_double PUBLIC sparsedist_mpi_common sparsedist_mpi_cuda)
add_library(sparsedist_test_main_double STATIC ../main.cpp)
target_link_libraries(sparsedist_test_main_double PUBLIC GTest::gtest sparsedist_mpi_double)
if(SPARSEDIST_CUDA)
  return()
endif()

get_target_property(gpu_sources sparsedist_kernels GPU_SOURCES)
add_library(sparsedist_kernels_double OBJECT
  ${gpu_sources} cublaslt_double.cpp kernel_runtime.cpp lane_threads.cpp)
set_target_properties(sparsedist_kernels_double PROPERTIES UNITY_BUILD OFF)
target_link_libraries(sparsedist_kernels_double PRIVATE sparsedist_options sparsedist_cuda_headers)
target_compile_definitions(sparsedist_kernels_double PRIVATE
  SPARSEDIST_LAUNCHER="tests/doubles/launcher.hpp")
# A GPU faults on a misaligned pack, which a CPU would load without a word.
target_compile_options(sparsedist_kernels_double PRIVATE
  -fno-strict-aliasing -fsanitize=alignment -fno-sanitize-recover=alignment)
# With a sanitizer g++ would link every library named, also a libcurl that clashes with Arrow's.
target_link_options(sparsedist_kernels_double INTERFACE -fsanitize=alignment LINKER:--as-needed)

add_library(sparsedist_lib_double STATIC $<TARGET_OBJECTS:sparsedist_lib_objects>)
target_link_libraries(sparsedist_lib_double PUBLIC
  sparsedist_kernels_double sparsedist_host_kernels sparsedist_mpi_double)

# Listed as objects, the doubles are linked before the CPU's code can be taken from its archives.
add_executable(sparsedist_on_double $<TARGET_OBJECTS:sparsedist> $<TARGET_OBJECTS:sparsedist_mpi_cuda>)
get_target_property(libraries sparsedist LINK_LIBRARIES)
target_link_libraries(sparsedist_on_double PRIVATE
  sparsedist_kernels_double ${libraries} sparsedist_mpi_double)
set_target_properties(sparsedist_on_double PROPERTIES
  OUTPUT_NAME sparsedist RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/double)

sparsedist_pytest(double.program ../e2e/on_double.py ENVIRONMENT
  SPARSEDIST=$<TARGET_FILE:sparsedist> SPARSEDIST_ON_DOUBLE=$<TARGET_FILE:sparsedist_on_double>)
