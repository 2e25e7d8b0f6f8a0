sparsedist_test(mpi RANKS 1 2 3 SOURCES collectives_test.cpp transport_test.cpp)
