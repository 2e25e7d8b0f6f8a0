#include "io/model/table_reader.hpp"

#include <algorithm>

#include "io/model/compact_specs.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist {

TableReader::TableReader(const ModelFile& file, TableSpec table)
    : table_(std::move(table)), initial_(file.initial_rows(table_)) {
  if (file.header().compact_bits) make_compact({&table_, 1}, file);
  const auto open = [&](const char* name) {
    return file.file().dataset(fmt::format("/tables/{}/{}", h5::escape(table_.name), name));
  };
  const bool is_quantised = table_.compact && table_.compact->bits < 32;
  if (is_quantised) {
    scale_bias_ = open("scale_bias");
    codes_ = open("codes");
  } else {
    weights_ = open("weights");
  }
  if (table_.prune) slots_ = open("slots");
  if (table_.compact && table_.compact->fallback_rows > 0) fallback_ = open("fallback");
}

void TableReader::read(std::int64_t id, std::span<float> vector) const {
  if (table_.compact) return read_compact(id, vector);
  weights_->read({physical_row(id), 1, 0, std::ssize(vector)}, vector.data());
  if (initial_) initial_->clear_if_untrained(id, vector);
}

std::int64_t TableReader::physical_row(std::int64_t id) const {
  if (!table_.prune) return id;
  const Partitions partitions = Partitions::of(table_);
  std::int32_t slot = 0;
  slots_->read({id % partitions.count, 1, id / partitions.count, 1}, &slot);
  return partitions.first_row(id % partitions.count) + slot;
}

void TableReader::read_compact(std::int64_t id, std::span<float> vector) const {
  const CompactSpec& spec = *table_.compact;
  const std::int64_t dim = std::ssize(vector);
  const std::int64_t row = spec.kept_below(id);
  if (spec.kept_below(id + 1) == row) {
    std::ranges::fill(vector, 0);
    if (fallback_) fallback_->read({id % spec.fallback_rows, 1, 0, dim}, vector.data());
    return;
  }
  if (weights_) return weights_->read({row, 1, 0, dim}, vector.data());

  std::array<float, 2> scale_bias{};
  std::vector<std::uint8_t> codes((dim * spec.bits + 7) / 8);
  scale_bias_->read({row, 1, 0, 2}, scale_bias.data());
  codes_->read({row, 1, 0, std::ssize(codes)}, codes.data());
  for (std::int64_t column = 0; column < dim; ++column) {
    const std::int64_t bit = column * spec.bits;
    const int code = (codes[bit / 8] >> (bit % 8)) & ((1 << spec.bits) - 1);
    vector[column] = code * scale_bias[0] + scale_bias[1];
  }
}

}  // namespace sparsedist
