#pragma once

#include <cstdint>

#include "lib/kernels/tables.hpp"

namespace sparsedist {

/// One shard of a compact table; see CompactSpec.
struct CompactView {
  const std::int64_t* ids;  ///< ascending, and counted from the table's start
  std::int64_t count;
  std::int64_t first_id;  ///< of the shard
  int bits;
  const float* floats;  ///< at 32 bits the weights; otherwise each row's scale and bias
  const std::uint8_t* codes;
  const float* fallback;
  std::int64_t fallback_rows;
};

/// pool_rows for compact shards. It decodes only the rows that it reads, and overwrites the ids.
void pool_compact_rows(Stream stream, const Segments& segments);

}  // namespace sparsedist
