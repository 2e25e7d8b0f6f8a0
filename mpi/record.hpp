#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace sparsedist {

using RecordValue =
    std::variant<std::int64_t, double, std::string, std::vector<double>, std::vector<std::int64_t>>;

/// What a command's rank returns: values under names such as "phase_seconds/dense_forward".
using Record = std::map<std::string, RecordValue>;

}  // namespace sparsedist
