# A build without the tests is made once, and someone waits for it. Most of its time would go to
# parsing the same headers and to instantiating the same templates, file after file.
# Developers' builds keep small units, which ccache can reuse and which show a missing #include.
if(SPARSEDIST_TESTS OR SPARSEDIST_CUDA)
  return()
endif()

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
if(cores LESS_EQUAL 4)
  foreach(target data lib_objects commands job model_file results)
    set_target_properties(sparsedist_${target} PROPERTIES UNITY_BUILD_BATCH_SIZE 48)
  endforeach()
endif()
foreach(target commands job onnx) # which do nothing for each sample
  target_compile_options(sparsedist_${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
# Left alone, GCC spends a tenth of its time in collecting its own garbage.
target_compile_options(sparsedist_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=600000>)
target_precompile_headers(sparsedist_kernels PRIVATE <Kokkos_Core.hpp> <span> <fmt/format.h>)
