#include "io/data/convert/data_set_writer.hpp"

#include <numeric>

#include "io/data/convert/data_set_layout.hpp"
#include "io/data/load/sample_reader.hpp"
#include "io/hdf5/array_writer.hpp"
#include "lib/batch/batch.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

std::vector<ArrayLayout> layouts_of(const std::vector<StoredArray>& arrays) {
  std::vector<ArrayLayout> layouts;
  layouts.reserve(arrays.size());
  for (const StoredArray& array : arrays) layouts.push_back(array.layout);
  return layouts;
}

/// Each rank writes a share of the rows.
class DataSetWriter {
 public:
  DataSetWriter(World& world, const DataFiles& files, const PackIndex& index, const Recipe& recipe,
                const std::filesystem::path& target)
      : world_(world),
        files_(files),
        arrays_(stored_arrays(index, recipe)),
        writer_(world, target, layouts_of(arrays_),
                [&](const h5::File& file) { describe_conversion(file, index.report, recipe); }),
        reader_(files),
        ids_before_(files.bag_columns) {}

  void write() {
    if (world_.size() > 1) count_earlier_ids();
    for_each_chunk([&](std::int64_t first, std::int64_t count) { write_chunk(first, count); });
    writer_.commit();
  }

 private:
  void for_each_chunk(const std::function<void(std::int64_t first, std::int64_t count)>& use) {
    constexpr double chunk_values = 1 << 20;
    const auto sizes = files_.mean_bag_sizes();
    const double row_values =
        std::reduce(sizes.begin(), sizes.end(), 2.0 + files_.number_columns + sizes.size());
    const auto most = 1 + static_cast<std::int64_t>(chunk_values / row_values);
    const std::int64_t end = share_begin(files_.rows, world_.rank() + 1, world_.size());
    Array<std::int64_t> rows;
    for (auto first = share_begin(files_.rows, world_.rank(), world_.size()); first < end;
         first += most) {
      rows.resize(std::min(most, end - first));
      std::iota(rows.begin(), rows.end(), first);
      reader_.choose(rows);
      use(first, rows.size());
      world_.poll();
    }
  }

  void count_earlier_ids() {
    std::vector<std::int64_t> own(files_.bag_columns);
    for_each_chunk([&](std::int64_t, std::int64_t count) {
      for (std::size_t f = 0; f < own.size(); ++f) {
        reader_.read_bags(f, bags_);
        own[f] += bags_.offset(count);
      }
    });
    const auto all = all_gather(world_, own);
    for (int rank = 0; rank < world_.rank(); ++rank) {
      for (std::size_t f = 0; f < own.size(); ++f) ids_before_[f] += all[rank][f];
    }
  }

  /// Fills an array, from its element `first` on.
  template <class T>
  void put(std::size_t array, std::int64_t first, std::int64_t count, const T* values) {
    if (count == 0) return;
    const auto& [layout, kind, column] = arrays_[array];
    bytes_.resize(count * size_of(layout.type));
    // The ids of a column of weights are the floats' bits.
    pack_numbers(kind == StoredArray::Kind::id_weights ? h5::Type::uint32 : layout.type, values,
                 count, bytes_.data());
    const std::int64_t length = h5::row_length(layout.shape);
    writer_.write(array, first / length, count / length, bytes_.data());
  }

  void put_numbers(std::size_t array, std::int64_t first, std::int64_t count) {
    const std::int64_t width = h5::row_length(arrays_[array].layout.shape);
    matrix_.resize(count * width);
    for (std::int64_t k = 0; k < width; ++k) {
      reader_.read_dense(arrays_[array].column + k, numbers_);
      for (std::int64_t i = 0; i < count; ++i) matrix_[i * width + k] = numbers_[i];
    }
    put(array, first * width, count * width, matrix_.data());
  }

  void put_ids(std::size_t array, std::int64_t count) {
    const std::size_t column = arrays_[array].column;
    reader_.read_bags(column, bags_);
    const std::int64_t ids = bags_.offset(count);
    first_id_ = std::exchange(ids_before_[column], ids_before_[column] + ids);
    files_.id_bytes == 4
        ? put(array, first_id_, ids, reinterpret_cast<const std::uint32_t*>(bags_.ids.data()))
        : put(array, first_id_, ids, reinterpret_cast<const std::uint64_t*>(bags_.ids.data()));
  }

  /// Of the ids just written.
  void put_offsets(std::size_t array, std::int64_t first, std::int64_t count) {
    offsets_.resize(count + (first + count == files_.rows));
    for (std::int64_t i = 0; i < offsets_.size(); ++i) offsets_[i] = first_id_ + bags_.offset(i);
    put(array, first, offsets_.size(), offsets_.data());
  }

  void write_chunk(std::int64_t first, std::int64_t count) {
    using enum StoredArray::Kind;
    reader_.read_labels_and_weights(window_);
    for (std::size_t array = 0; array < arrays_.size(); ++array) {
      const StoredArray::Kind kind = arrays_[array].kind;
      if (kind == labels) put(array, first, count, window_.labels.data());
      if (kind == weights) put(array, first, count, window_.weights.data());
      if (kind == numbers) put_numbers(array, first, count);
      if (kind == ids || kind == id_weights) put_ids(array, count);
      if (kind == offsets) put_offsets(array, first, count);
    }
  }

  World& world_;
  const DataFiles& files_;
  std::vector<StoredArray> arrays_;
  ArrayWriter writer_;
  SampleReader reader_;
  std::vector<std::int64_t> ids_before_;  ///< of each bag column, before the next chunk

  Window window_;
  WindowBags bags_;
  std::int64_t first_id_ = 0;  ///< of `bags_`, in their array
  Array<double> numbers_, matrix_;
  Array<std::int64_t> offsets_;
  Array<std::byte> bytes_;
};

}  // namespace

void write_data_set(World& world, const std::filesystem::path& packed, const Recipe& recipe,
                    const std::filesystem::path& target) {
  DataFiles files(recipe);
  files.add(packed);
  DataSetWriter(world, files, PackedFile(packed).index(), recipe, target).write();
}

}  // namespace sparsedist
