#include "io/data/convert/spill.hpp"

#include <numeric>

#include "io/data/number_types.hpp"

namespace sparsedist {
namespace {

struct PackedArray {
  std::int64_t count;
  h5::Type type;
};

}  // namespace

template <class T>
void Spill::pack(h5::Type type, const T* values, std::int64_t count) {
  const PackedArray array{count, type};
  std::memcpy(record_.extend(sizeof array), &array, sizeof array);
  pack_numbers(type, values, count, record_.extend(count * h5::size_of(type)));
}

template <class T>
void Spill::unpack(Array<T>& values) {
  const auto array = element_at<PackedArray>(cursor_, 0);
  values.resize(array.count);
  unpack_numbers(array.type, cursor_ + sizeof array, array.count, values.data());
  cursor_ += sizeof array + array.count * h5::size_of(array.type);
}

void Spill::push(const Samples& samples, const Extent& before, const Census& census) {
  const std::int64_t count = samples.size();
  record_.resize(sizeof(std::int64_t));
  pack(h5::Type::int64, &before.samples, 1);
  pack(h5::Type::int64, before.ids.data(), std::ssize(before.ids));
  pack(h5::Type::int8, samples.labels.data(), count);
  pack(h5::Type::float32, samples.weights.data(), count);
  for (std::size_t d = 0; d < samples.dense.size(); ++d) {
    pack(census.dense_types[d], samples.dense[d].data(), count);
  }
  integers_.resize(count + 1);
  for (std::size_t f = 0; f < samples.features.size(); ++f) {
    const auto& [offsets, ids] = samples.features[f];
    std::adjacent_difference(offsets.begin(), offsets.end(), integers_.begin());
    pack(narrowest_unsigned(census.bags[f].largest), integers_.data(), count + 1);
    pack(narrowest_unsigned(census.bags[f].id_bits), ids.data(), ids.size());
  }
  const std::int64_t bytes = record_.size();
  std::memcpy(record_.data(), &bytes, sizeof bytes);
  file_.write(written_, record_.data(), bytes);
  written_ += bytes;
}

bool Spill::pop(Samples& samples, Extent& before) {
  if (read_ == written_) return false;
  std::int64_t bytes = 0;
  file_.read(read_, &bytes, sizeof bytes);
  record_.resize(bytes);
  file_.read(read_, record_.data(), bytes);
  read_ += bytes;

  cursor_ = record_.data() + sizeof bytes;
  unpack(integers_);
  before.samples = integers_[0];
  unpack(integers_);
  before.ids.assign(integers_.begin(), integers_.end());
  unpack(samples.labels);
  unpack(samples.weights);
  for (auto& column : samples.dense) unpack(column);
  for (auto& [offsets, ids] : samples.features) {
    unpack(offsets);
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    unpack(ids);
  }
  return true;
}

}  // namespace sparsedist
