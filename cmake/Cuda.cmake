# The CUDA Toolkit and NCCL. The CPU build uses only their headers, if it finds them, to test the
# NCCL transport against a double.

if(SPARSEDIST_CUDA)
  if(NOT "CUDA" IN_LIST Kokkos_DEVICES)
    message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no CUDA back end; set Kokkos_ROOT")
  endif()
  if(Kokkos_CUDA_ARCHITECTURES) # Kokkos 4 says what it was built for, and must be matched
    set(CMAKE_CUDA_ARCHITECTURES ${Kokkos_CUDA_ARCHITECTURES})
  elseif(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 90)
  endif()
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake learned this in 3.25.2
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_EXTENSIONS OFF)
  find_package(CUDAToolkit 12 REQUIRED)
  find_library(NCCL_LIBRARY nccl HINTS ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_LIBRARY_DIR}
    PATH_SUFFIXES lib REQUIRED)
  set(required REQUIRED)
elseif("CUDA" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is for CUDA; set Kokkos_ROOT, or build with CUDA")
else()
  find_package(CUDAToolkit 12 QUIET)
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_INCLUDE_DIRS}
  PATH_SUFFIXES include ${required})
if(CUDAToolkit_FOUND AND NCCL_INCLUDE_DIR)
  add_library(sparsedist_cuda_headers INTERFACE)
  target_include_directories(sparsedist_cuda_headers SYSTEM INTERFACE
    ${CUDAToolkit_INCLUDE_DIRS} ${NCCL_INCLUDE_DIR})
endif()

# sparsedist_cuda_sources(TARGET file...): C++ sources for nvcc, with Kokkos's headers and libraries.
# Kokkos's own target would bring nvcc's options to the host compiler's sources, and to every link.
function(sparsedist_cuda_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  set(options --extended-lambda --expt-relaxed-constexpr -Xcompiler=${OpenMP_CXX_FLAGS}
    --Werror=cross-execution-space-call # otherwise it fails only on a GPU
    -DFMT_USE_CONSTEXPR=1) # fmt 9 turns this off under nvcc, and then cannot compile as C++20
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
  target_include_directories(${target} SYSTEM PRIVATE
    $<TARGET_PROPERTY:Kokkos::kokkoscore,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE
    $<TARGET_LINKER_FILE:Kokkos::kokkoscore> CUDA::cudart OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
endfunction()
