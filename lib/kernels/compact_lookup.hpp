#pragma once

#include <cstdint>

#include "lib/kernels/partitions.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist {

/// The index of one shard of a compact table; see CompactSpec.
struct SortedView {
  const std::int64_t* ids;  ///< in the order of comes_before, and counted from the table's start
  std::int64_t count;
  std::int64_t first_id;  ///< of the shard
  Partitions partitions;  ///< whose tail is the fallback rows
};

/// Ascending, but a collision-free table's by partition first, so that a shard's lie together.
SPARSEDIST_INLINE bool comes_before(const Partitions& partitions, std::uint64_t a,
                                    std::uint64_t b) {
  if (!partitions.has_keys()) return a < b;
  const std::int64_t of_a = partitions.partition_of(a), of_b = partitions.partition_of(b);
  return of_a != of_b ? of_a < of_b : a < b;
}

/// The kept rows are numbered first, and then the fallback rows, or else one row of zeros.
void find_sorted_rows(Stream stream, const Keys& keys, std::uint32_t* rows);

/// That shard's rows.
struct CompactView {
  std::int64_t count;
  int bits;
  const float* floats;  ///< at 32 bits the weights; otherwise each row's scale and bias
  const std::uint8_t* codes;
  const float* fallback;
  int fallback_dim;  ///< 0 if there are none
};

/// pool_rows for compact shards. It decodes only the rows that it reads.
void pool_compact_rows(Stream stream, const Segments& segments);

}  // namespace sparsedist
