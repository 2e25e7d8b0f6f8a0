#pragma once

#include <filesystem>
#include <optional>

#include "io/model/model_file.hpp"
#include "lib/events/event_log.hpp"

namespace sparsedist {

/// Exactly one of `keep` and `bytes` is given.
struct PruneRequest {
  std::optional<double> keep;         ///< the share of all tables' rows
  std::optional<std::int64_t> bytes;  ///< the output's size
  int bits = 32;                      ///< of each weight: 32, 8 or 4
};

/// Collective. Streams a model into a smaller one for inference: the most important rows of all
/// its tables, and its dense weights. Logs each table's result, in the output's `/events` too.
/// Returns warnings for the user.
std::vector<std::string> prune_model(World& world, const ModelFile& source,
                                     const PruneRequest& request,
                                     const std::filesystem::path& target, EventLog& log);

}  // namespace sparsedist
