foreach(name overlap step)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE sparsedist_data sparsedist_job sparsedist_lib)
endforeach()
