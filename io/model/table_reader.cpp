#include "io/model/table_reader.hpp"

#include <algorithm>

#include "io/model/compact_specs.hpp"
#include "io/model/growth.hpp"
#include "lib/kernels/hash_partition.hpp"

namespace sparsedist {

TableReader::TableReader(const ModelFile& file, TableSpec table)
    : table_(std::move(table)), initial_(file.initial_rows(table_)) {
  keep_partitions({&table_, 1}, file);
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
  if (table_.compact) {
    ids_ = open("ids");
    if (table_.compact->fallback_rows > 0) shared_ = open("fallback");
  } else if (table_.collision_free) {
    ids_ = open("keys");
    probes_ = open("probes");
    table_.rows = ids_->elements();  // the job may have been told to grow
  }
  if (table_.prune) slots_ = open("slots");
  if (table_.tail) shared_ = open("tail");
  partitions_ = table_.compact ? Partitions::of(table_, *table_.compact) : Partitions::of(table_);
}

void TableReader::read(std::uint64_t id, std::span<float> vector) const {
  id = table_.fold(id);
  std::ranges::fill(vector, 0);
  if (const auto row = row_of(id)) {
    if (!weights_) return decode(*row, vector);
    weights_->read({*row, 1, 0, std::ssize(vector)}, vector.data());
    if (initial_) initial_->clear_if_untrained(*row, vector);
  } else if (shared_) {
    const std::int64_t width = std::min(h5::row_length(shared_->shape()), std::ssize(vector));
    shared_->read({partitions_.tail_row(id), 1, 0, width}, vector.data());
  }
}

std::optional<std::int64_t> TableReader::row_of(std::uint64_t id) const {
  if (table_.compact) return find_kept(*ids_, partitions_, id);
  if (table_.collision_free) return row_of_key(id);
  if (!table_.prune) return id;
  const std::int64_t partition = partitions_.partition_of(id);
  std::int32_t slot = 0;
  slots_->read({partition, 1, static_cast<std::int64_t>(id) / partitions_.count, 1}, &slot);
  if (slot == 0 && table_.tail) return std::nullopt;
  return partitions_.first_row(partition) + slot;
}

std::optional<std::int64_t> TableReader::row_of_key(std::uint64_t key) const {
  const std::int64_t partition = partitions_.partition_of(key);
  const std::int64_t first = partitions_.first_row(partition);
  const std::int64_t rows = partitions_.first_row(partition + 1) - first;
  for (std::int64_t tried = 0; tried < 2 * rows; ++tried) {
    const std::int64_t at = (HashPartition::home_of(key, rows) + tried) % (2 * rows);
    std::uint32_t probe = 0;
    probes_->read({first + at / 2, 1, at % 2, 1}, &probe);
    if (probe == 0) break;
    std::uint64_t found = 0;
    ids_->read({first + probe - 1, 1, 0, 1}, &found);
    if (found == key) return first + probe - 1;
  }
  return std::nullopt;
}

void TableReader::decode(std::int64_t row, std::span<float> vector) const {
  const CompactSpec& spec = *table_.compact;
  const std::int64_t dim = std::ssize(vector);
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
