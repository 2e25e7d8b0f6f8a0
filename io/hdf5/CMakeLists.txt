add_library(sparsedist_hdf5 STATIC
  dataset.cpp escape.cpp file.cpp library.cpp object.cpp shape.cpp)
target_link_libraries(sparsedist_hdf5 PUBLIC sparsedist_files PRIVATE HDF5::HDF5 MPI::MPI_CXX)
