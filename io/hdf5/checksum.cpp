#include "io/hdf5/checksum.hpp"

#include <array>
#include <cstring>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Fletcher's running sums, one pair for each lane, give the weighted sum with no multiplication in
/// the loop. Summing a word at a time would take as long as reading the file from the cache.
template <class Word>
std::uint64_t weighted_sum(const void* words, std::uint64_t first, std::uint64_t count) {
  constexpr std::uint64_t lanes = 8;
  const auto* values = static_cast<const std::byte*>(words);
  const std::uint64_t whole = count - count % lanes;
  std::array<std::uint64_t, lanes> sums{}, sums_of_sums{};
  for (std::uint64_t i = 0; i < whole; i += lanes) {
    std::array<Word, lanes> next;
    std::memcpy(next.data(), values + i * sizeof(Word), sizeof next);
    for (std::uint64_t lane = 0; lane < lanes; ++lane)
      sums_of_sums[lane] += sums[lane] += next[lane];
  }
  std::uint64_t total = 0;
  for (std::uint64_t lane = 0; lane < lanes; ++lane) {
    total += (2 * (first + whole + lane) + 1) * sums[lane] - 2 * lanes * sums_of_sums[lane];
  }
  for (std::uint64_t i = whole; i < count; ++i) {
    Word word;
    std::memcpy(&word, values + i * sizeof word, sizeof word);
    total += (2 * (first + i) + 1) * word;
  }
  return total;
}

}  // namespace

std::uint64_t checksum(h5::Type type, const void* values, std::int64_t first, std::int64_t count) {
  switch (h5::size_of(type)) {
    case 1:
      return weighted_sum<std::uint8_t>(values, first, count);
    case 2:
      return weighted_sum<std::uint16_t>(values, first, count);
    case 4:
      return weighted_sum<std::uint32_t>(values, first, count);
    default:
      return weighted_sum<std::uint64_t>(values, first, count);
  }
}

std::uint64_t checksum(const h5::Dataset& dataset, const h5::Slab& slab, const void* values) {
  const h5::Type type = dataset.type();
  const std::int64_t length = h5::row_length(dataset.shape());
  if (slab.columns < 0 || slab.columns == length) {
    return checksum(type, values, slab.first_row * length, slab.rows * length);
  }
  std::uint64_t sum = 0;
  for (std::int64_t row = 0; row < slab.rows; ++row) {
    const auto* run = static_cast<const std::byte*>(values) + row * slab.columns * size_of(type);
    sum += checksum(type, run, (slab.first_row + row) * length + slab.first_column, slab.columns);
  }
  return sum;
}

std::uint64_t checksum(std::span<const std::string> texts) {
  std::uint64_t sum = 0;
  std::int64_t first = 0;
  for (const std::string& text : texts) {
    sum += checksum(h5::Type::uint8, text.data(), first, std::ssize(text));
    first += std::ssize(text) + 1;
  }
  return sum;
}

void set_checksum(const h5::Dataset& dataset, std::uint64_t sum) {
  dataset.set_attribute("checksum", sum);
}

bool has_checksum(const h5::Dataset& dataset) { return dataset.has_attribute("checksum"); }

void expect_checksum(const h5::Dataset& dataset, std::uint64_t sum) {
  if (dataset.attribute<std::uint64_t>("checksum") == sum) return;
  throw InputError("{}: {} does not match its checksum; the file is damaged or was edited",
                   dataset.file_name(), dataset.path());
}

}  // namespace sparsedist
