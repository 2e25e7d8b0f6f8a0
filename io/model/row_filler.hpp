#pragma once

#include <span>
#include <vector>

#include "lib/kernels/hash_partition.hpp"
#include "lib/spec/state_array.hpp"
#include "mpi/buffer.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Writes vectors, in any order, into this rank's shards of a table that has not been trained.
/// A row keeps the first that it is given. With an index, ids get rows while those last.
class RowFiller {
 public:
  RowFiller(World& world, const TableSpec& table, std::span<const StateArray> state);

  void put(std::uint64_t id, std::span<const float> vector);
  /// Zeroes the rows that serve the ids without one.
  void clear_fallbacks();
  /// Returns once all has reached the device.
  void finish();

  // Of the ids that were put. Over the ranks, these count each once.
  std::int64_t collided = 0;     ///< with an earlier id
  std::int64_t without_row = 0;  ///< since their partition was full

 private:
  struct Target {
    StateArray::Part weights, tail;
    StateArray::Part row_ids, slots, utility;    ///< if it is pruned
    StateArray::Part keys, uses, probes, heads;  ///< if it is collision-free, and their contents:
    std::vector<std::uint64_t> host_keys;
    std::vector<RowUse> host_uses;
    std::vector<std::uint32_t> host_probes;
    std::vector<PartitionHead> host_heads;
    std::vector<bool> is_given;           ///< for each of its ids
    std::vector<std::int32_t> rows_used;  ///< for each of its partitions

    bool counts() const { return !weights.is_copy && weights.first_column == 0; }
  };

  void put_pruned(Target& target, std::int64_t id, std::span<const float> vector);
  void put_key(Target& target, std::uint64_t key, std::span<const float> vector);
  /// Whether no earlier id had this place in the shard.
  bool claim(Target& target, std::int64_t place);
  void write_row(const StateArray::Part& part, std::int64_t row, std::span<const float> vector);
  template <class T>
  void write(const StateArray::Part& part, std::int64_t element, std::span<const T> values);
  void flush();

  World& world_;
  const TableSpec& table_;
  Partitions partitions_;
  std::vector<Bf16> rounded_;
  std::vector<Target> targets_;
  OwnedStream stream_;
  PinnedBuffer<std::byte> staged_{1 << 20};
  std::int64_t staged_bytes_ = 0;
};

}  // namespace sparsedist
