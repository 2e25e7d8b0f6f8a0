#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace sparsedist {

/// What this thread allocates while one lives is not reported as a leak. HDF5 loses every damaged
/// object header that it reads, in a function that has no name to suppress.
struct [[maybe_unused]] IgnoredLeaks {
#ifdef __SANITIZE_ADDRESS__
  __lsan::ScopedDisabler disabler;
#endif
};

}  // namespace sparsedist
