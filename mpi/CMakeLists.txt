add_library(sparsedist_mpi STATIC device_cpu.cpp)
target_link_libraries(sparsedist_mpi PUBLIC sparsedist_options PRIVATE MPI::MPI_CXX)
