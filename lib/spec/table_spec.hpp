#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "lib/spec/optimizer_spec.hpp"

namespace sparsedist {

enum class Pooling { sum, mean };
constexpr auto names(Pooling) { return std::array{"sum", "mean"}; }

enum class Sharding { automatic, table_wise, row_wise, data_parallel, column_wise, table_row_wise };
constexpr auto names(Sharding) {
  return std::array{"auto",          "table_wise",  "row_wise",
                    "data_parallel", "column_wise", "table_row_wise"};
}

/// Hold only `keep_rows` physical rows, and reassign them every `every` steps.
struct PruneSpec {
  std::int64_t keep_rows = 0;
  std::int64_t every = 0;
};

/// A table after `sparsedist prune`: some of its rows, sorted by id and perhaps quantised. It can
/// only be looked up. Any other id reads fallback row id % fallback_rows, or zeros if there is
/// none.
struct CompactSpec {
  std::int64_t kept = 0;
  int bits = 32;  ///< of each weight: 32, 8 or 4
  std::int64_t fallback_rows = 0;
  /// How many kept rows have a lower id, by which a shard finds its own.
  std::function<std::int64_t(std::int64_t id)> kept_below;
};

struct TableSpec {
  std::string name;
  std::int64_t rows = 0;
  int dim = 0;
  Pooling pooling = Pooling::sum;
  Sharding sharding = Sharding::automatic;
  double ids_per_sample = 1;  ///< the mean bag size, which the planner balances
  std::optional<PruneSpec> prune;
  std::optional<CompactSpec> compact;
  std::optional<OptimizerSpec> optimizer;  ///< in place of Optimizers::tables
  bool is_frozen = false;
  std::optional<double> scale;  ///< the bound of its random start, in place of 1 / sqrt(rows)
  std::string init;             ///< a file of vectors to start from, or empty
  std::optional<OptimizerSpec> wide_optimizer;  ///< of its first-order weights, in place of its own

  std::int64_t physical_rows() const { return prune ? prune->keep_rows : rows; }
};

}  // namespace sparsedist
