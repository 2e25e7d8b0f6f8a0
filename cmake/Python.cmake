function(sparsedist_check_python result candidate)
  set(script "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))")
  execute_process(COMMAND ${candidate} -c "${script}" ${wanted_modules}
    RESULT_VARIABLE missing ERROR_QUIET)
  if(missing)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# sparsedist_find_python(VARIABLE module...)
# The first python3 that has the modules. Debian's packages serve only its own, so that comes first.
function(sparsedist_find_python variable)
  set(wanted_modules ${ARGN})
  find_program(${variable} python3 HINTS /usr/bin VALIDATOR sparsedist_check_python)
endfunction()
