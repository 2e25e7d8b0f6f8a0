add_library(sparsedist_files STATIC paged_writer.cpp raw_file.cpp text_file.cpp whole_file.cpp)
target_link_libraries(sparsedist_files PUBLIC sparsedist_options Threads::Threads)
