add_library(sparsedist_data STATIC
  classes.cpp data.cpp data_file.cpp data_spec.cpp latest_rows.cpp recipe.cpp recipes.cpp review.cpp
  samples.cpp scratch_folder.cpp statistics.cpp survey.cpp text.cpp
  convert/cache.cpp convert/census.cpp convert/conversion.cpp convert/crew.cpp
  convert/data_set_layout.cpp convert/data_set_writer.cpp
  events/buckets.cpp events/event_samples.cpp events/history_log.cpp events/item_census.cpp
  events/item_sides.cpp events/sample_file.cpp events/sample_maker.cpp events/shared_file.cpp
  events/user_events.cpp
  join/join_plan.cpp join/joined_source.cpp join/joins.cpp join/side_table.cpp join/side_writer.cpp
  load/batch_assembly.cpp load/batches.cpp load/history_reader.cpp load/loader.cpp
  load/reading_team.cpp load/sample_reader.cpp load/sample_set.cpp load/selection.cpp
  load/shuffle.cpp load/stream_windows.cpp
  packed/packed_file.cpp packed/packer.cpp
  read/byte_stream.cpp read/cells.cpp read/columns.cpp read/escaped_rows.cpp read/habits.cpp
  read/hdf5_arrays.cpp read/hdf5_source.cpp read/header.cpp read/id_list.cpp read/ids.cpp
  read/input.cpp read/jsonl_source.cpp read/libsvm_source.cpp read/line_source.cpp
  read/npy_array.cpp read/npy_source.cpp read/number_text.cpp read/row_reader.cpp
  read/sample_parser.cpp read/source.cpp read/spelled_numbers.cpp read/summaries.cpp
  read/synthetic_source.cpp read/targets.cpp read/text_source.cpp read/time_text.cpp
  suggest/event_time.cpp suggest/evidence.cpp suggest/findings.cpp suggest/label_guess.cpp
  suggest/log_roles.cpp suggest/penalties.cpp suggest/piece_rows.cpp suggest/profile.cpp
  suggest/roles.cpp suggest/stretches.cpp suggest/user_sample.cpp)
target_include_directories(sparsedist_data SYSTEM PRIVATE
  ${XXHASH_INCLUDE_DIR} ${UTF8PROC_INCLUDE_DIR})
target_link_libraries(sparsedist_data
  PUBLIC sparsedist_hdf5 sparsedist_mpi
  PRIVATE LibArchive::LibArchive ZLIB::ZLIB Iconv::Iconv ${UTF8PROC_LIBRARY} Threads::Threads
    nlohmann_json::nlohmann_json)

# The loops that widen, narrow, hash and copy columns are worth vectorising.
set_source_files_properties(
  convert/census.cpp convert/data_set_writer.cpp load/batch_assembly.cpp load/sample_reader.cpp
  packed/packed_file.cpp packed/packer.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

option(SPARSEDIST_PARQUET "Read Parquet files, through Apache Arrow" OFF)
if(SPARSEDIST_PARQUET)
  find_package(Parquet REQUIRED)
  sparsedist_require_version(Parquet "${Parquet_VERSION}" 19)
  # Apart, so that no other file sees the headers that lie beside Arrow's.
  add_library(sparsedist_parquet OBJECT read/parquet_cells.cpp read/parquet_source.cpp)
  target_link_libraries(sparsedist_parquet PRIVATE sparsedist_options Parquet::parquet_shared)
  target_sources(sparsedist_data PRIVATE $<TARGET_OBJECTS:sparsedist_parquet>)
  # conda-forge's Arrow needs the newer OpenSSL and libstdc++ beside it. The linker would check it
  # against the system's, and HDF5 would load the system's OpenSSL unless the program asks first.
  get_target_property(parquet_library Parquet::parquet_shared LOCATION)
  get_target_property(arrow_library Arrow::arrow_shared LOCATION)
  cmake_path(GET parquet_library PARENT_PATH arrow_folder)
  file(GLOB arrow_openssl ${arrow_folder}/libcrypto.so.3 ${arrow_folder}/libssl.so.3)
  target_link_options(sparsedist_data INTERFACE
    LINKER:--allow-shlib-undefined,--push-state,--no-as-needed ${arrow_openssl} LINKER:--pop-state)
  # Named as flags, since CMake would warn that Arrow's folder hides those of the system.
  target_link_libraries(sparsedist_data INTERFACE
    -Wl,${parquet_library},${arrow_library},-rpath,${arrow_folder})
  set_target_properties(sparsedist_data PROPERTIES ARROW_FOLDER ${arrow_folder})
else()
  target_sources(sparsedist_data PRIVATE read/parquet_absent.cpp)
endif()
