# What `cmake --install` copies. Nothing in it names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
set(data_folder ${CMAKE_INSTALL_DATADIR}/sparsedist)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sparsedist)
set(generated ${PROJECT_BINARY_DIR}/install)

# The program and the library, which go on finding the libraries of modules, CUDA and Arrow.
# A run path that changed at installation would be padded with "", which means the current folder.
set(run_path INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(sparsedist PROPERTIES ${run_path})
install(TARGETS sparsedist)
if(SPARSEDIST_LIBRARY)
  set_target_properties(sparsedist_library PROPERTIES ${run_path})
  install(TARGETS sparsedist_library EXPORT public INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY apps/library/include/sparsedist TYPE INCLUDE)
  install(FILES mpi/serialize.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/sparsedist/detail)

  install(EXPORT public NAMESPACE sparsedist:: FILE sparsedistConfig.cmake
    DESTINATION ${package_folder})
  write_basic_package_version_file(${generated}/sparsedistConfigVersion.cmake
    COMPATIBILITY SameMajorVersion)
  install(FILES ${generated}/sparsedistConfigVersion.cmake DESTINATION ${package_folder})
endif()

# Kokkos is linked into both. It installs no licence file, but each of its headers begins with one.
get_target_property(kokkos_folders Kokkos::kokkoscore INTERFACE_INCLUDE_DIRECTORIES)
find_file(kokkos_header Kokkos_Core.hpp PATHS ${kokkos_folders}
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
file(READ ${kokkos_header} notice LIMIT 4096)
string(REGEX REPLACE "\n#.*" "\n" notice "${notice}")
file(WRITE ${generated}/LICENSE.kokkos "sparsedist includes Kokkos ${Kokkos_VERSION}.\n\n${notice}")

install(FILES README.md CHANGELOG.md ${generated}/LICENSE.kokkos TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY jobs apps/example DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS
  PATTERN quickstart.sh EXCLUDE PATTERN runs EXCLUDE)
install(FILES apps/cli/completion.bash RENAME sparsedist
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The Python packages. Under /usr, this is where Debian's Python looks for packages.
set(SPARSEDIST_PYTHON_FOLDER lib/python3/dist-packages CACHE STRING "Within the prefix")
set(python_folder ${SPARSEDIST_PYTHON_FOLDER})
install(DIRECTORY apps/python/sparsedist apps/report/sparsedist_report DESTINATION ${python_folder}
  PATTERN __pycache__ EXCLUDE)
sparsedist_find_python(SPARSEDIST_REPORT_PYTHON h5py matplotlib pandas)
set(report_python ${SPARSEDIST_REPORT_PYTHON})
if(NOT report_python)
  set(report_python "/usr/bin/env python3")
endif()
cmake_path(RELATIVE_PATH python_folder BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR}
  OUTPUT_VARIABLE python_from_bin)
configure_file(cmake/sparsedist-report.in ${generated}/sparsedist-report @ONLY)
install(PROGRAMS ${generated}/sparsedist-report TYPE BIN)
