#pragma once

#include <string>

#include "lib/events/event_log.hpp"

namespace sparsedist {

/// One line. A number that is not finite becomes null, and a byte that is not UTF-8 U+FFFD.
std::string to_json(const Fields& fields);

}  // namespace sparsedist
