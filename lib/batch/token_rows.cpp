#include "lib/batch/token_rows.hpp"

#include <algorithm>

#include "lib/batch/staged_batch.hpp"
#include "lib/kernels/random.hpp"

namespace sparsedist {

std::int64_t token_key(std::int64_t row, std::int64_t place) {
  return static_cast<std::int64_t>(Random::mix(row + 1) + place);
}

void TokenRows::lay_out(Stream stream, const Batch& batch, int column, std::int64_t further) {
  const std::int64_t count = batch.ids_in(column), rows = with_spare_rows(count + further);
  offsets_.reset(batch.samples + 1);
  owners_.reset(rows);
  keys_.reset(rows);
  std::int64_t longest = 0;
  offsets_[0] = 0;
  for (std::int64_t b = 0, t = 0; b < batch.samples; offsets_[++b] = t) {
    const std::int64_t length = batch.length(column, b);
    longest = std::max(longest, length);
    for (std::int64_t place = 0; place < length; ++place, ++t) {
      owners_[t] = static_cast<std::int32_t>(b);
      keys_[t] = token_key(batch.rows[b], place);
    }
  }
  std::fill_n(owners_.data() + count, rows - count, -1);
  std::fill_n(keys_.data() + count, rows - count, 0);
  tokens_ = {staged(stream, offsets_, device_offsets_),
             staged(stream, owners_, device_owners_),
             staged(stream, keys_, device_keys_),
             batch.samples,
             count,
             longest};
}

}  // namespace sparsedist
