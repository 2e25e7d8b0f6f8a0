# Builds everything under GCC's sanitizers, and gives the tests their settings.
set(SPARSEDIST_SANITIZE "" CACHE STRING "address (with leaks and undefined behaviour) or thread")
if(NOT SPARSEDIST_SANITIZE)
  return()
endif()

# No test expects this status, so a finding cannot pass for one of the program's own failures.
set(fail exitcode=66:halt_on_error=1)
set(suppressions ${PROJECT_SOURCE_DIR}/tests/sanitizers)
if(SPARSEDIST_CUDA)
  message(FATAL_ERROR "The sanitizers are for the CPU build")
elseif(SPARSEDIST_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Up to GCC 13, the leak search can crash on its guess at a module's thread-local storage.
  set(SPARSEDIST_SANITIZER_ENVIRONMENT
    ASAN_OPTIONS=${fail}:intercept_tls_get_addr=0 UBSAN_OPTIONS=${fail}:print_stacktrace=1
    LSAN_OPTIONS=suppressions=${suppressions}/leaks.txt:print_suppressions=0)
elseif(SPARSEDIST_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
  set(SPARSEDIST_SANITIZER_ENVIRONMENT TSAN_OPTIONS=${fail}:suppressions=${suppressions}/races.txt)
else()
  message(FATAL_ERROR "SPARSEDIST_SANITIZE: expected address or thread, got '${SPARSEDIST_SANITIZE}'")
endif()

set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1") # the quickest to compile
add_compile_options(${sanitizers} -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})
