set(CMAKE_UNITY_BUILD OFF) # so that what a kernel inlines does not depend on its neighbours

# Only these include Kokkos, and so only these go through nvcc in the CUDA build.
set(portable_sources
  admission.cpp attention.cpp bags.cpp batch_norm.cpp combine.cpp compact_lookup.cpp elementwise.cpp
  jagged.cpp loss.cpp mixture.cpp numbers.cpp pair_dots.cpp pair_dots_sum.cpp parameters.cpp
  pruning.cpp reductions.cpp relay.cpp routing.cpp row_cache.cpp row_norms.cpp softmax_loss.cpp
  table_lookup.cpp table_update.cpp top_k.cpp)
set(host_sources
  kernel_set.cpp random.cpp cpu/attention.cpp cpu/hash_lookup.cpp cpu/interaction.cpp
  cpu/live_units.cpp cpu/plain_routes.cpp cpu/strip.cpp cpu/table_lookup.cpp cpu/table_update.cpp cpu/top_k.cpp)

# No option here lets the compiler reorder sums; these only let it vectorise roots and selections.
set(kernel_options $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)

add_library(sparsedist_host_kernels OBJECT ${host_sources})
target_compile_options(sparsedist_host_kernels PRIVATE ${kernel_options})
target_include_directories(sparsedist_host_kernels PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(sparsedist_host_kernels PRIVATE sparsedist_options OpenMP::OpenMP_CXX)

add_library(sparsedist_kernels STATIC)
target_compile_options(sparsedist_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${kernel_options}>")
target_link_libraries(sparsedist_kernels
  PUBLIC sparsedist_mpi PRIVATE sparsedist_host_kernels OpenMP::OpenMP_CXX)

# The tests compile these once more, for their double of a GPU.
set(gpu_sources ${portable_sources} matmul_portable.cpp matmul_cublaslt.cpp)
list(TRANSFORM gpu_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_target_properties(sparsedist_kernels PROPERTIES GPU_SOURCES "${gpu_sources}")

if(SPARSEDIST_CUDA)
  sparsedist_cuda_sources(sparsedist_kernels
    ${portable_sources} cub.cpp matmul_portable.cpp runtime_cuda.cpp)
  target_sources(sparsedist_kernels PRIVATE matmul_cublaslt.cpp)
  target_link_libraries(sparsedist_kernels PRIVATE CUDA::cublasLt)
else()
  target_sources(sparsedist_kernels PRIVATE
    ${portable_sources} runtime_openmp.cpp matmul_onednn.cpp cpu/pair_product.cpp cpu/sort.cpp)
  target_include_directories(sparsedist_kernels SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
  target_link_libraries(sparsedist_kernels PRIVATE Kokkos::kokkos ${DNNL_LIBRARY})
endif()
