#pragma once

namespace sparsedist {

namespace v1 {

/// Of the library that is loaded, as in "0.1.0".
const char* version();

}  // namespace v1

// Users write sparsedist::Pipeline. Within the library that name is the class behind it.
#ifndef SPARSEDIST_BUILDING_LIBRARY
using namespace v1;
#endif

}  // namespace sparsedist
