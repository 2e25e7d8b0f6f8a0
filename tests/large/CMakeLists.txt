# Past 2^31 elements. These need 10 GiB of memory and of disk, so they skip unless asked for:
#   SPARSEDIST_LARGE_TESTS=1 ctest --test-dir build -L large
sparsedist_pytest(large.table ../e2e/large_table.py UNDER ${CMAKE_CURRENT_SOURCE_DIR}/if-asked
  ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>)

add_executable(test_large_transfer transfer_test.cpp)
target_link_libraries(test_large_transfer PRIVATE sparsedist_test_main sparsedist_mpi)
sparsedist_add_test(large.transfer COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/if-asked
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_large_transfer>)

set_tests_properties(large.table large.transfer PROPERTIES LABELS large RUN_SERIAL ON)
