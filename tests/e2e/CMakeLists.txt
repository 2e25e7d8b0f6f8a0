# Each test_*.py runs the program as a user would. conftest.py has what they share.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_(.*)\\.py$" "e2e.\\1" name ${file})
  sparsedist_pytest(${name} ${file} ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>)
endforeach()

# These need PyPI's packages, ONNX Runtime among them, for which tests/run.sh makes an environment.
block()
  set(SPARSEDIST_PYTHON $ENV{SPARSEDIST_PACKAGE_PYTHON})
  foreach(name exports installs manual package)
    if(NOT SPARSEDIST_PYTHON)
      sparsedist_skipped_test(python.${name} "SPARSEDIST_PACKAGE_PYTHON names no python")
      continue()
    endif()
    sparsedist_pytest(python.${name} ${name}.py ENVIRONMENT SPARSEDIST=$<TARGET_FILE:sparsedist>
      PYTHONPATH=${PROJECT_SOURCE_DIR}/apps/python:${PROJECT_SOURCE_DIR}/apps/report)
  endforeach()
endblock()
