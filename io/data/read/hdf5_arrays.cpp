#include "io/data/read/hdf5_arrays.hpp"

#include "io/data/limits.hpp"
#include "io/data/read/array_cells.hpp"

namespace sparsedist {

std::string place_of(const h5::Dataset& dataset) {
  return fmt::format("{}: {}", dataset.file_name(), dataset.path());
}

Hdf5Arrays::Hdf5Arrays(const DataFile& file, std::vector<std::uint64_t>& checksums)
    : samples_(file.samples), checksums_(checksums) {
  const auto add_bags = [&](const DataFile::BagColumn& column) {
    if (column.offsets) arrays_.push_back(&*column.offsets);
    arrays_.push_back(&column.ids);
    if (column.weights) arrays_.push_back(&*column.weights);
  };
  for (const auto* array : {&file.labels, &file.weights, &file.times}) {
    if (*array) arrays_.push_back(&**array);
  }
  for (const h5::Dataset& column : file.dense) arrays_.push_back(&column);
  for (const DataFile::ValueColumn& column : file.targets) arrays_.push_back(&column.values);
  for (const DataFile::BagColumn& column : file.bags) add_bags(column);
  for (const DataFile::TextColumn& column : file.texts)
    column.bags ? add_bags(*column.bags) : arrays_.push_back(&column.numbers->values);
  for (std::size_t i = 0; i < arrays_.size(); ++i) places_[arrays_[i]] = i;
  checksums_.resize(arrays_.size());
}

double Hdf5Arrays::values_per_row() const {
  double values = 0;
  for (const h5::Dataset* array : arrays_) values += array->elements();
  return places_.size() + values / std::max<std::int64_t>(samples_, 1);
}

void Hdf5Arrays::verify(std::span<const std::uint64_t> sums) const {
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    if (has_checksum(*arrays_[i])) expect_checksum(*arrays_[i], sums[i]);
  }
}

std::int64_t Hdf5Arrays::read_bags(const DataFile::BagColumn& column, std::int64_t first,
                                   std::int64_t count, IdColumn& bags, Array<double>& weights) {
  if (column.offsets) {
    read(*column.offsets, {first, count + 1}, bags.offsets, first + count < samples_);
    check_offsets(column, first, bags.offsets);
  } else {
    bags.offsets.resize(count + 1);
    for (std::int64_t i = 0; i <= count; ++i) bags.offsets[i] = (first + i) * column.width;
  }
  const std::int64_t first_id = bags.offsets[0];
  for (std::int64_t& offset : bags.offsets) offset -= first_id;

  const auto slab =
      column.offsets ? h5::Slab{first_id, bags.offsets[count]} : h5::Slab{first, count};
  read(column.ids, slab, bags.ids);
  if (column.weights) read(*column.weights, slab, weights);
  return first_id;
}

void Hdf5Arrays::check_offsets(const DataFile::BagColumn& column, std::int64_t first,
                               const Array<std::int64_t>& offsets) const {
  const std::int64_t ids = column.ids.elements();
  check_each(place_of(*column.offsets), first, offsets.size(), [&](std::int64_t i) {
    const std::int64_t offset = offsets[i];
    const std::int64_t before = i > 0 ? offsets[i - 1] : 0;
    if (first + i == 0 && offset != 0) throw InputError("the first offset is {}, not 0", offset);
    if (offset < before) throw InputError("the offsets decrease, from {} to {}", before, offset);
    if (offset > ids) throw InputError("the offset {} is past the {} ids", offset, ids);
    if (i > 0 && offset - before > max_bag_size) {
      throw InputError("a bag holds more ids than the limit of {}", max_bag_size);
    }
    if (first + i == samples_ && offset != ids) {
      throw InputError("the last offset is {}, short of the {} ids", offset, ids);
    }
  });
}

}  // namespace sparsedist
