#pragma once

#include <cstdint>

#include "lib/kernels/tables.hpp"

namespace sparsedist {

/// The index of one shard of a compact table; see CompactSpec.
struct SortedView {
  const std::int64_t* ids;  ///< ascending, and counted from the table's start
  std::int64_t count;
  std::int64_t first_id;  ///< of the shard
  std::int64_t fallback_rows;
};

/// The kept rows are numbered first, and then the fallback rows, or else one row of zeros.
void find_sorted_rows(Stream stream, const Keys& keys, std::uint32_t* rows);

/// That shard's rows.
struct CompactView {
  std::int64_t count;
  int bits;
  const float* floats;  ///< at 32 bits the weights; otherwise each row's scale and bias
  const std::uint8_t* codes;
  const float* fallback;  ///< or null
};

/// pool_rows for compact shards. It decodes only the rows that it reads.
void pool_compact_rows(Stream stream, const Segments& segments);

}  // namespace sparsedist
