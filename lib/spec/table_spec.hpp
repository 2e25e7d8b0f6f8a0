#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "lib/spec/optimizer_spec.hpp"
#include "lib/spec/precision.hpp"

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

enum class Eviction { lfu, lru, never };
constexpr auto names(Eviction) { return std::array{"lfu", "lru", "never"}; }

/// Ids are not folded. Each 64-bit key may get a row of its own, and `rows` is the capacity.
struct CollisionFreeSpec {
  int min_count = 1;  ///< how often a key must be seen to get one
  Eviction evict = Eviction::lfu;
  std::int64_t every = 1;       ///< a row that was used since a multiple of this step stays
  std::int64_t partitions = 0;  ///< a stored model's, which stay as it grows; else 0
};

/// Narrow rows that the ids without a row share. They are read as if padded with zeros.
struct TailSpec {
  std::int64_t rows = 0;
  int dim = 0;
};

enum class Store { automatic, device, host, disk };
constexpr auto names(Store) { return std::array{"auto", "device", "host", "disk"}; }

/// A table after `sparsedist prune`: some of its rows, sorted by id and perhaps quantised. It can
/// only be looked up. Any other id reads a fallback row, as it would a tail's, or zeros if there
/// is none.
struct CompactSpec {
  std::int64_t kept = 0;
  int bits = 32;  ///< of each weight: 32, 8 or 4
  std::int64_t fallback_rows = 0;
  /// How many kept rows belong below this row of the table, by which a shard finds its own.
  std::function<std::int64_t(std::int64_t row)> kept_below;
  int fallback_dim = 0;
  std::int64_t partitions = 1;  ///< that it had in training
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
  std::optional<CollisionFreeSpec> collision_free;
  std::optional<TailSpec> tail;
  Precision precision = Precision::fp32;  ///< of its weights
  Store store = Store::automatic;
  std::int64_t cache_rows = 0;        ///< over all shards; 0 until the planner has chosen
  std::int64_t least_cache_rows = 0;  ///< of each shard, if the planner chose

  std::int64_t physical_rows() const { return prune ? prune->keep_rows : rows; }
  /// Whether ids gain and lose rows.
  bool has_partitions() const { return prune || collision_free; }
  bool is_cached() const { return store == Store::host || store == Store::disk; }
  std::uint64_t fold(std::uint64_t id) const { return collision_free ? id : id % rows; }
};

}  // namespace sparsedist
