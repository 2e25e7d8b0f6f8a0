#pragma once

#include <bit>

#include "lib/batch/batch.hpp"
#include "lib/kernels/tokens.hpp"

namespace sparsedist {

/// Up to one of eight sizes a doubling, since matrix libraries keep a plan for each shape.
constexpr std::int64_t with_spare_rows(std::int64_t rows) {
  const auto unit = std::max<std::int64_t>(16, std::bit_floor<std::uint64_t>(rows) / 8);
  return (rows + unit - 1) / unit * unit;
}

/// Seeds the randomness of the token at this place of a sample with this row number.
std::int64_t token_key(std::int64_t row, std::int64_t place);

/// A row for each id in one bag column of a batch, then `further` rows of no sample, and then spare
/// ones.
class TokenRows {
 public:
  void lay_out(Stream stream, const Batch& batch, int column, std::int64_t further = 0);

  const Tokens& tokens() const { return tokens_; }
  std::int64_t rows() const { return owners_.size(); }

 private:
  PinnedBuffer<std::int64_t> offsets_, keys_;
  PinnedBuffer<std::int32_t> owners_;
  DeviceBuffer<std::int64_t> device_offsets_, device_keys_;
  DeviceBuffer<std::int32_t> device_owners_;
  Tokens tokens_;
};

}  // namespace sparsedist
