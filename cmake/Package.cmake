# The Debian package, which `cpack` makes in the build folder.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sparsedist maintainers" CACHE STRING "The package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION
  "Trains click and recommendation models whose embedding tables outgrow one
device. Has the program, its Python packages, example jobs and the C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON) # adds the libraries to Depends
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "openmpi-bin, python3 (>= 3.10), python3-h5py, python3-matplotlib, python3-pandas, \
python3-xxhash, python3-yaml")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, cmake, g++, python3-onnx")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
if(SPARSEDIST_CUDA)
  set(CPACK_DEBIAN_PACKAGE_NAME sparsedist-cuda)
  set(CPACK_DEBIAN_PACKAGE_PROVIDES sparsedist)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS sparsedist)
endif()

include(CPack)
