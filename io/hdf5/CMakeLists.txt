add_library(sparsedist_hdf5 STATIC
  array_writer.cpp checksum.cpp dataset.cpp escape.cpp file.cpp library.cpp object.cpp shape.cpp)
# A parallel HDF5's header includes MPI's, which comes with sparsedist_mpi.
target_link_libraries(sparsedist_hdf5 PUBLIC sparsedist_files sparsedist_mpi PRIVATE HDF5::HDF5)
set_source_files_properties(checksum.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
