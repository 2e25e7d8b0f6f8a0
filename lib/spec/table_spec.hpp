#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/spec/compact_spec.hpp"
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

  std::int64_t physical_rows() const { return prune ? prune->keep_rows : rows; }
};

}  // namespace sparsedist
