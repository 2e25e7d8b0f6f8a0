// Linked under the address sanitizer only. Open MPI loses memory as it starts and ends, in modules
// that it unloads before a suppression could name them. So its profiling interface is used to leave
// both out of the search for leaks.

#include <mpi.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const __lsan::ScopedDisabler ignored;
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Finalize() {
  __lsan_do_leak_check();  // in place of the one at exit
  return PMPI_Finalize();
}
