# Only these include Kokkos, and so only these go through nvcc in the CUDA build.
set(portable_sources
  compact_lookup.cpp
  bags.cpp combine.cpp elementwise.cpp interaction.cpp loss.cpp parameters.cpp reductions.cpp
  pruning.cpp relay.cpp routing.cpp table_lookup.cpp table_update.cpp)
set(host_sources
  kernel_set.cpp random.cpp cpu/interaction.cpp cpu/table_lookup.cpp cpu/table_update.cpp)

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

if(SPARSEDIST_CUDA)
  sparsedist_cuda_sources(sparsedist_kernels ${portable_sources} runtime_cuda.cpp sort_cub.cpp)
  target_sources(sparsedist_kernels PRIVATE matmul_cublaslt.cpp)
  target_link_libraries(sparsedist_kernels PRIVATE CUDA::cublasLt)
else()
  target_sources(sparsedist_kernels PRIVATE
    ${portable_sources} runtime_openmp.cpp matmul_onednn.cpp cpu/sort.cpp)
  target_include_directories(sparsedist_kernels SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
  target_link_libraries(sparsedist_kernels PRIVATE Kokkos::kokkos ${DNNL_LIBRARY})
endif()
