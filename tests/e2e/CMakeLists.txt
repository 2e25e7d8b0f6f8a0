# Each test_*.py runs the program as a user would. conftest.py has what they share.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "e2e.\\1" name ${file})
  sparsedist_pytest(${name} ${file} ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>)
endforeach()
