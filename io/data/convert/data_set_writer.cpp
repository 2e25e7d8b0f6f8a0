#include "io/data/convert/data_set_writer.hpp"

#include <numeric>

#include "io/data/data_file.hpp"
#include "io/data/load/sample_reader.hpp"
#include "io/hdf5/array_writer.hpp"
#include "lib/batch/batch.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

std::string bag_path(const char* group, const Recipe& recipe, std::size_t feature) {
  return fmt::format("/{}/{}", group, h5::escape(stored_bag_name(recipe, feature)));
}

bool needs_offsets(const PackIndex& index, std::size_t feature) {
  return index.census.bags[feature].smallest < index.census.bags[feature].largest;
}

std::vector<ArrayLayout> arrays_for(const PackIndex& index, const Recipe& recipe) {
  const std::int64_t samples = index.extent.samples;
  std::vector<ArrayLayout> arrays{{"/label", h5::Type::uint8, {samples}}};
  if (recipe.weighted()) arrays.push_back({"/weight", h5::Type::float32, {samples}});
  for (std::size_t d = 0; d < recipe.spec.dense.size(); ++d) {
    arrays.push_back({"/dense/" + h5::escape(recipe.spec.dense[d].name),
                      index.census.dense_types[d],
                      {samples}});
  }
  for (std::size_t f = 0; f < recipe.spec.features.size(); ++f) {
    const Census::BagRange& range = index.census.bags[f];
    const std::int64_t ids = index.extent.ids[f];
    const bool is_flat = needs_offsets(index, f) || samples == 0 || range.largest == 1;
    arrays.push_back({bag_path("ids", recipe, f), narrowest_unsigned(range.id_bits),
                      is_flat ? h5::Shape{ids} : h5::Shape{samples, range.largest}});
    if (!needs_offsets(index, f)) continue;
    arrays.push_back({bag_path("offsets", recipe, f), narrowest_unsigned(ids), {samples + 1}});
  }
  return arrays;
}

void describe_conversion(const h5::File& file, const Report& report, const Recipe& recipe) {
  file.set_format(data_format);
  const h5::Object group = file.create_group("/conversion");
  group.set_attribute("positives", report.positives);
  group.set_attribute("content_hash", report.content_hash);
  group.set_attribute("bad_rows", report.bad_rows);
  group.set_attribute("normalized", std::int64_t{recipe.spec.normalize});
  file.write_fixed_strings("/conversion/first_bad_rows", report.examples,
                           {std::ssize(report.examples)});
  file.write_fixed_strings("/conversion/notes", report.notes, {std::ssize(report.notes)});
  file.write_fixed_strings("/conversion/label_rule", std::array{recipe.label_rule()}, {});
  for (std::size_t f = 0; f < recipe.spec.features.size(); ++f) {
    const h5::Object ids = file.object(bag_path("ids", recipe, f));
    ids.set_attribute("hashed", std::int64_t{recipe.spec.features[f].ids == IdKind::hash});
    ids.set_attribute("hexadecimal", std::int64_t{recipe.spec.features[f].ids == IdKind::hex});
  }
}

/// Each rank writes a share of the rows.
class DataSetWriter {
 public:
  DataSetWriter(World& world, const DataFiles& files, const PackIndex& index, const Recipe& recipe,
                const std::filesystem::path& target)
      : world_(world),
        files_(files),
        index_(index),
        weighted_(recipe.weighted()),
        arrays_(arrays_for(index, recipe)),
        writer_(world, target, arrays_,
                [&](const h5::File& file) { describe_conversion(file, index.report, recipe); }),
        reader_(files),
        ids_before_(files.features) {}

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
        std::reduce(sizes.begin(), sizes.end(), 2.0 + files_.dense_columns + sizes.size());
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
    std::vector<std::int64_t> own(files_.features);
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

  /// Fills the next array, from its element `first` on.
  template <class T>
  void put(std::int64_t first, std::int64_t count, const T* values) {
    const ArrayLayout& array = arrays_[next_array_];
    bytes_.resize(count * size_of(array.type));
    pack_numbers(array.type, values, count, bytes_.data());
    if (const std::int64_t length = h5::row_length(array.shape); count > 0) {
      writer_.write(next_array_, first / length, count / length, bytes_.data());
    }
    ++next_array_;
  }

  void write_chunk(std::int64_t first, std::int64_t count) {
    next_array_ = 0;
    reader_.read(window_);
    put(first, count, window_.labels.data());
    if (weighted_) put(first, count, window_.weights.data());
    for (std::size_t d = 0; d < files_.dense_columns; ++d) {
      reader_.read_dense(d, numbers_);
      put(first, count, numbers_.data());
    }
    for (std::size_t f = 0; f < files_.features; ++f) {
      const WindowBags& bags = window_.features[f];
      const std::int64_t before = ids_before_[f], ids = bags.offset(count);
      files_.id_bytes == 4
          ? put(before, ids, reinterpret_cast<const std::uint32_t*>(bags.ids.data()))
          : put(before, ids, reinterpret_cast<const std::uint64_t*>(bags.ids.data()));
      ids_before_[f] += ids;
      if (!needs_offsets(index_, f)) continue;
      offsets_.resize(count + (first + count == files_.rows));
      for (std::int64_t i = 0; i < offsets_.size(); ++i) offsets_[i] = before + bags.offset(i);
      put(first, offsets_.size(), offsets_.data());
    }
  }

  World& world_;
  const DataFiles& files_;
  const PackIndex& index_;
  bool weighted_;
  std::vector<ArrayLayout> arrays_;
  ArrayWriter writer_;
  SampleReader reader_;
  std::vector<std::int64_t> ids_before_;  ///< of each feature, before the next chunk
  std::size_t next_array_ = 0;

  Window window_;
  WindowBags bags_;
  Array<double> numbers_;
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
