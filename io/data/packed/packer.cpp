#include "io/data/packed/packer.hpp"

namespace sparsedist {

void Packer::pack(Samples& samples, const Census& census) {
  constexpr std::int64_t fewest_rows = 16;  // over which to spread the columns' descriptions
  constexpr std::int64_t most_rows = UINT16_MAX;

  for (float& label : samples.labels) label = std::max(label, 0.0F);
  columns_ = {{0, 1, h5::Type::uint8}, {0, weighted_, h5::Type::float32}};
  for (const h5::Type type : census.dense_types) columns_.push_back({0, 1, type});
  for (const auto& [id_bits, smallest, largest] : census.bags) {
    const auto width =
        smallest == largest ? static_cast<std::int32_t>(largest) : GroupColumn::uneven;
    columns_.push_back({0, width, narrowest_unsigned(id_bits)});
  }

  page_rows_.clear();
  pages_.resize(0);
  for (std::int64_t first = 0; first < samples.size();) {
    const std::int64_t most = std::min(most_rows, samples.size() - first);
    const std::int64_t fewest = std::min(fewest_rows, most);
    const bool fits_page = bytes_of(samples, first, fewest, h5::Type::uint16) <= page_bytes;
    const h5::Type offset_type = fits_page ? h5::Type::uint16 : h5::Type::uint64;
    const auto bytes = [&](std::int64_t rows) {
      return bytes_of(samples, first, rows, offset_type);
    };
    const std::int64_t pages = (bytes(fewest) + page_bytes - 1) / page_bytes;
    std::int64_t rows = fewest;
    for (std::int64_t step = (most_rows + 1) / 2; step > 0; step /= 2) {
      if (rows + step <= most && bytes(rows + step) <= pages * page_bytes) rows += step;
    }
    add_group(samples, first, {0, bytes(rows), static_cast<std::int32_t>(rows), offset_type},
              pages);
    first += rows;
  }
}

std::int64_t Packer::bytes_of(const Samples& samples, std::int64_t first, std::int64_t rows,
                              h5::Type offset_type) const {
  const std::size_t first_bags = columns_.size() - samples.features.size();
  std::int64_t bytes = sizeof(GroupHead) + columns_.size() * sizeof(GroupColumn);
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    std::int64_t values = rows * columns_[c].width;
    if (columns_[c].width == GroupColumn::uneven) {
      const auto& offsets = samples.features[c - first_bags].offsets;
      values = offsets[first + rows] - offsets[first];
      bytes += (rows + 1) * size_of(offset_type);
    }
    bytes += values * size_of(columns_[c].type);
  }
  return bytes;
}

void Packer::add_group(const Samples& samples, std::int64_t first, GroupHead head,
                       std::int64_t pages) {
  page_rows_.push_back(head.rows);
  page_rows_.insert(page_rows_.end(), pages - 1, 0);
  std::byte* group = pages_.extend(pages * page_bytes);
  std::int64_t end = sizeof head + columns_.size() * sizeof(GroupColumn);
  const auto put = [&](h5::Type type, const auto* values, std::int64_t count) {
    pack_numbers(type, values, count, group + end);
    return std::exchange(end, end + count * size_of(type));
  };

  auto column = columns_.begin();
  const auto put_numbers = [&](const auto& values) {
    column->start = put(column->type, values.data() + first, head.rows * column->width);
    ++column;
  };
  put_numbers(samples.labels);
  put_numbers(samples.weights);
  for (const auto& values : samples.dense) put_numbers(values);
  for (const auto& [offsets, ids] : samples.features) {
    const std::int64_t begin = offsets[first];
    if (column->width == GroupColumn::uneven) {
      offsets_.resize(head.rows + 1);
      for (std::int64_t i = 0; i <= head.rows; ++i) offsets_[i] = offsets[first + i] - begin;
      put(head.offset_type, offsets_.data(), offsets_.size());
    }
    column->start = put(column->type, ids.data() + begin, offsets[first + head.rows] - begin);
    ++column;
  }
  std::fill(group + end, pages_.end(), std::byte{});
  std::memcpy(group, &head, sizeof head);
  std::memcpy(group + sizeof head, columns_.data(), columns_.size() * sizeof(GroupColumn));
}

std::span<const std::byte> Packer::sealed(std::int64_t first_page) {
  for (std::int64_t page = 0; page < std::ssize(page_rows_); ++page) {
    if (page_rows_[page] == 0) continue;
    std::byte* group = &pages_[page * page_bytes];
    const std::uint64_t hash =
        hash_at(first_page + page, {group + sizeof hash, group + Group(group).head().bytes});
    std::memcpy(group, &hash, sizeof hash);
  }
  return {pages_.begin(), pages_.end()};
}

}  // namespace sparsedist
