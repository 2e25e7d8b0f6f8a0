#pragma once

#include <optional>
#include <string_view>

namespace sparsedist {

/// Seconds since 1970, of "2024-01-31" or "2024/01/31", perhaps with a time such as "T09:30",
/// " 09:30:15.25" or "T09:30:15+01:00". A time without an offset counts as UTC. Nothing for any
/// other text, plain numbers included.
std::optional<double> to_time(std::string_view text);

}  // namespace sparsedist
