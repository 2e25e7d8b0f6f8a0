#pragma once

#include <map>
#include <span>
#include <string>

#include "io/data/data_file.hpp"
#include "io/data/number_types.hpp"
#include "io/hdf5/checksum.hpp"

namespace sparsedist {

/// For a message: the file and the path.
std::string place_of(const h5::Dataset& dataset);

/// Reads runs of a DataFile's rows, and adds up each array's checksum.
class Hdf5Arrays {
 public:
  /// Refers to both. `checksums` gets an entry for each array, which each read sets.
  Hdf5Arrays(const DataFile& file, std::vector<std::uint64_t>& checksums);

  /// The last `shared` rows are the next piece's too.
  template <class T>
  void read(const h5::Dataset& dataset, const h5::Slab& slab, Array<T>& values, int shared = 0) {
    const h5::Type type = dataset.type();
    values.resize(slab.rows * h5::row_length(dataset.shape()));
    bytes_.resize(values.size() * h5::size_of(type));
    dataset.read(slab, type, bytes_.data());
    checksums_[places_.at(&dataset)] =
        checksum(dataset, {slab.first_row, slab.rows - shared}, bytes_.data());
    unpack_numbers(type, bytes_.data(), values.size(), values.data());
  }

  /// Replaces `bags` by the stored integers, and `weights` by theirs if they have any. Returns the
  /// first one's position.
  std::int64_t read_bags(const DataFile::BagColumn& column, std::int64_t first, std::int64_t count,
                         IdColumn& bags, Array<double>& weights);

  /// Takes the sums over all pieces.
  void verify(std::span<const std::uint64_t> sums) const;
  double values_per_row() const;

 private:
  void check_offsets(const DataFile::BagColumn& column, std::int64_t first,
                     const Array<std::int64_t>& offsets) const;

  std::int64_t samples_;
  std::vector<const h5::Dataset*> arrays_;
  std::map<const h5::Dataset*, std::size_t> places_;
  std::vector<std::uint64_t>& checksums_;
  Array<std::byte> bytes_;
};

}  // namespace sparsedist
