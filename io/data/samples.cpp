#include "io/data/samples.hpp"

namespace sparsedist {

void Samples::truncate(std::int64_t count) {
  rows.resize(std::min(count, rows.size()));
  labels.resize(count);
  weights.resize(count);
  for (auto& column : dense) column.resize(count);
  for (IdColumn& bags : features) {
    bags.offsets.resize(count + 1);
    bags.ids.resize(bags.offsets[count]);
  }
}

void Samples::reserve(std::int64_t count, std::span<const double> mean_bag_sizes) {
  rows.reserve(count);
  labels.reserve(count);
  weights.reserve(count);
  for (auto& column : dense) column.reserve(count);
  for (std::size_t f = 0; f < features.size(); ++f) {
    features[f].offsets.reserve(count + 1);
    features[f].ids.reserve(static_cast<std::int64_t>(count * mean_bag_sizes[f]));
  }
}

void Samples::append(const Samples& other, std::int64_t first, std::int64_t count) {
  rows.append(other.rows.data() + first, count);
  labels.append(other.labels.data() + first, count);
  weights.append(other.weights.data() + first, count);
  for (std::size_t d = 0; d < dense.size(); ++d) {
    dense[d].append(other.dense[d].data() + first, count);
  }
  for (std::size_t f = 0; f < features.size(); ++f) {
    IdColumn& bags = features[f];
    const std::int64_t* from = other.features[f].offsets.data() + first;
    const std::int64_t shift = bags.ids.size() - from[0];
    std::transform(from + 1, from + 1 + count, bags.offsets.extend(count),
                   [shift](std::int64_t offset) { return offset + shift; });
    bags.ids.append(other.features[f].ids.data() + from[0], from[count] - from[0]);
  }
}

}  // namespace sparsedist
