#include "io/data/convert/census.hpp"

#include <bit>
#include <cmath>

#include "io/data/scramble.hpp"

namespace sparsedist {

std::uint64_t hash_content(const Samples& samples, const Recipe& recipe, std::int64_t first_row) {
  const auto absorb = [](std::uint64_t& hash, std::uint64_t value) {
    hash = std::rotl((hash ^ value) * golden_gamma, 29);
  };
  std::vector<std::uint64_t> hashes(samples.size());
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    hashes[i] = scramble(samples.labels[i] > 0, first_row + i);
    absorb(hashes[i], std::bit_cast<std::uint32_t>(samples.weights[i]));
  }
  const std::size_t numbers = recipe.reads_events ? recipe.number_columns() : recipe.time_column();
  for (const auto& column : std::span(samples.dense).first(numbers)) {
    for (std::int64_t i = 0; i < samples.size(); ++i) {
      absorb(hashes[i], std::isnan(column[i]) ? 1 : std::bit_cast<std::uint64_t>(column[i]));
    }
  }
  const auto absorb_bags = [&](std::size_t column) {
    const auto& [offsets, ids] = samples.features[column];
    for (std::int64_t i = 0; i < samples.size(); ++i) {
      std::uint64_t hash = hashes[i] + (offsets[i + 1] - offsets[i]);
      for (std::int64_t k = offsets[i]; k < offsets[i + 1]; ++k) absorb(hash, ids[k]);
      hashes[i] = hash * golden_gamma;
    }
  };
  for (std::size_t f = 0; f < recipe.batch_bags(); ++f) absorb_bags(f);
  if (recipe.reads_events) {
    absorb_bags(recipe.spelling_of(recipe.spec.user));
    if (!recipe.spec.item.empty()) absorb_bags(recipe.spelling_of(recipe.spec.item));
  }
  std::uint64_t sum = 0;
  for (const std::uint64_t hash : hashes) sum += scramble(hash);
  return sum;
}

namespace {

h5::Type narrowest_float(const Array<double>& values) {
  std::int64_t inexact = 0;
  for (const double value : values) inexact += std::islessgreater(static_cast<float>(value), value);
  return inexact > 0 ? h5::Type::float64 : h5::Type::float32;
}

Census::BagRange range_of(const IdColumn& bags) {
  Census::BagRange range;
  for (const std::uint64_t id : bags.ids) range.id_bits |= id;
  for (std::int64_t i = 1; i < bags.offsets.size(); ++i) {
    const std::int64_t size = bags.offsets[i] - bags.offsets[i - 1];
    range.smallest = std::min(range.smallest, size);
    range.largest = std::max(range.largest, size);
  }
  return range;
}

}  // namespace

Extent::Extent(const Samples& of) : samples(of.size()) {
  for (const IdColumn& bags : of.features) ids.push_back(bags.ids.size());
}

Extent& Extent::operator+=(const Extent& other) {
  samples += other.samples;
  for (std::size_t f = 0; f < ids.size(); ++f) ids[f] += other.ids[f];
  return *this;
}

Census::Census(const Samples& samples)
    : positives(std::ranges::count(samples.labels, 1.0F)),
      zeros(std::ranges::count(samples.labels, 0.0F)),
      minus_ones(samples.size() - positives - zeros) {
  for (const auto& column : samples.dense) {
    dense_types.push_back(narrowest_float(column));
    present.push_back(std::ranges::count_if(column, [](double x) { return !std::isnan(x); }));
  }
  for (const IdColumn& feature : samples.features) bags.push_back(range_of(feature));
}

Census& Census::operator+=(const Census& other) {
  positives += other.positives;
  zeros += other.zeros;
  minus_ones += other.minus_ones;
  for (std::size_t d = 0; d < dense_types.size(); ++d) {
    dense_types[d] = std::max(dense_types[d], other.dense_types[d]);
    present[d] += other.present[d];
  }
  for (std::size_t f = 0; f < bags.size(); ++f) {
    bags[f].id_bits |= other.bags[f].id_bits;
    bags[f].smallest = std::min(bags[f].smallest, other.bags[f].smallest);
    bags[f].largest = std::max(bags[f].largest, other.bags[f].largest);
  }
  return *this;
}

}  // namespace sparsedist
