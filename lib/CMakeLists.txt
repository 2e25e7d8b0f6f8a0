add_subdirectory(kernels)

# Apart from the library, since the tests also link them with doubles of the kernels and of CUDA.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/[^/]+$")
add_library(sparsedist_lib_objects OBJECT ${sources})
target_link_libraries(sparsedist_lib_objects PRIVATE sparsedist_options)
add_library(sparsedist_lib STATIC $<TARGET_OBJECTS:sparsedist_lib_objects>)
target_link_libraries(sparsedist_lib PUBLIC sparsedist_kernels sparsedist_mpi)
