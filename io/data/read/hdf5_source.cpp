// A data set, with every value checked, and every checksum that it has.

#include "io/data/data_file.hpp"
#include "io/data/limits.hpp"
#include "io/data/number_types.hpp"
#include "io/data/read/array_cells.hpp"
#include "io/data/read/ids.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"
#include "io/hdf5/checksum.hpp"

namespace sparsedist {
namespace {

std::string place_of(const h5::Dataset& dataset) {
  return fmt::format("{}: {}", dataset.file_name(), dataset.path());
}

class Hdf5Source final : public ArraySource {
 public:
  Hdf5Source(const Input& input, const Recipe& recipe)
      : spec_(recipe.spec),
        file_(input.path, recipe),
        label_(spec_, label_reading(recipe)),
        recipe_rule_(recipe.label_rule()) {
    for (std::size_t f = 0; f < file_.bags.size(); ++f)
      check_id_kind(file_.bags[f], spec_.features[f]);
    list_arrays();
    double values = file_.dense.size();
    for (const auto& column : file_.bags) {
      values +=
          1 + static_cast<double>(column.ids.elements()) / std::max<std::int64_t>(file_.samples, 1);
    }
    set_size(file_.samples, values);
    if (const auto unused = file_.unused(); !unused.empty()) {
      notes.push_back("unused columns: " + list_in_quotes(unused));
    }
  }

  void verify(std::span<const std::uint64_t> checksums, std::int64_t positives) const override {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (has_checksum(*arrays_[i])) expect_checksum(*arrays_[i], checksums[i]);
    }
    // The first release stored no checksums, but this count shows labels that were zeroed.
    if (!file_.labels || has_checksum(*file_.labels) || !file_.file.has("/conversion")) return;
    const auto stored = file_.file.object("/conversion").attribute<std::int64_t>("positives");
    if (positives == stored || (file_.label_rule.empty() && !recipe_rule_.empty())) return;
    throw InputError("{} has {} positives, but had {} when it was converted; the file is damaged",
                     place_of(*file_.labels), positives, stored);
  }

 private:
  void list_arrays() {
    for (const auto* array : {&file_.labels, &file_.weights}) {
      if (*array) arrays_.push_back(&**array);
    }
    for (const h5::Dataset& column : file_.dense) arrays_.push_back(&column);
    for (const DataFile::BagColumn& column : file_.bags) {
      if (column.offsets) arrays_.push_back(&*column.offsets);
      arrays_.push_back(&column.ids);
    }
    checksums_.resize(arrays_.size());
  }

  static void check_id_kind(const DataFile::BagColumn& column, const FeatureSpec& feature) {
    if (!column.made_by || (column.made_by == IdKind::hash) == (feature.ids == IdKind::hash))
      return;
    throw InputError("{} was made with `ids: {}`, but the table {} has `ids: {}`; convert it again",
                     place_of(column.ids), name_of(*column.made_by), in_quotes(feature.table),
                     name_of(feature.ids));
  }

  /// Reads the arrays in the order of `arrays_`. The last `shared` rows are the next piece's too.
  template <class T>
  void read_array(const h5::Dataset& dataset, const h5::Slab& slab, T* values, int shared = 0) {
    const h5::Type type = dataset.type();
    const std::int64_t count = slab.rows * h5::row_length(dataset.shape());
    bytes_.resize(count * h5::size_of(type));
    dataset.read(slab, type, bytes_.data());
    checksums_[next_array_++] =
        checksum(dataset, {slab.first_row, slab.rows - shared}, bytes_.data());
    unpack_numbers(type, bytes_.data(), count, values);
  }

  /// `convert` has already applied its job's rule, and says so.
  LabelSpec label_reading(const Recipe& recipe) const {
    if (!file_.labels || file_.label_rule.empty()) return recipe.spec.label;
    const std::string& stored = file_.label_rule;
    if (const std::string asked = recipe.label_rule(); !asked.empty() && asked != stored) {
      throw InputError("{} was made by the rule {}, but data.label asks for {}",
                       place_of(*file_.labels), in_quotes(stored), in_quotes(asked));
    }
    return {};
  }

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    const auto read_numbers = [&](const h5::Dataset& dataset, auto* values, auto check) {
      numbers_.resize(count);
      read_array(dataset, {first, count}, numbers_.data());
      check_each(place_of(dataset), first, count, [&](auto i) { values[i] = check(numbers_[i]); });
    };
    next_array_ = 0;
    if (file_.labels) {
      read_numbers(*file_.labels, samples.labels.data(),
                   [&](double x) { return label_(x, samples.unlisted_labels); });
    }
    if (file_.weights) read_numbers(*file_.weights, samples.weights.data(), checked_weight);
    for (std::size_t d = 0; d < file_.dense.size(); ++d) {
      read_numbers(file_.dense[d], samples.dense[d].extend(count), checked_dense);
    }
    for (std::size_t f = 0; f < file_.bags.size(); ++f)
      read_bags(f, first, count, samples.features[f]);
  }

  void read_bags(std::size_t f, std::int64_t first, std::int64_t count, IdColumn& bags) {
    const DataFile::BagColumn& column = file_.bags[f];
    bags.offsets.resize(count + 1);
    if (column.offsets) {
      read_array(*column.offsets, {first, count + 1}, bags.offsets.data(),
                 first + count < file_.samples);
      check_offsets(column, first, bags.offsets);
    } else {
      for (std::int64_t i = 0; i <= count; ++i) bags.offsets[i] = (first + i) * column.width;
    }
    const std::int64_t first_id = bags.offsets[0];
    for (std::int64_t& offset : bags.offsets) offset -= first_id;

    bags.ids.resize(bags.offsets[count]);
    const bool is_signed = h5::is_signed_integer(column.ids.type());
    read_array(column.ids,
               column.offsets ? h5::Slab{first_id, bags.ids.size()} : h5::Slab{first, count},
               bags.ids.data());
    const FeatureSpec& feature = spec_.features[f];
    if (feature.ids != IdKind::index && (feature.ids != IdKind::hash || column.is_hashed())) return;
    check_each(place_of(column.ids), first_id, bags.ids.size(), [&](auto i) {
      bags.ids[i] = integer_id(bags.ids[i], is_signed, feature.ids, feature.rows);
    });
  }

  void check_offsets(const DataFile::BagColumn& column, std::int64_t first,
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
      if (first + i == file_.samples && offset != ids) {
        throw InputError("the last offset is {}, short of the {} ids", offset, ids);
      }
    });
  }

  const DataSpec& spec_;
  DataFile file_;
  LabelReader label_;
  std::string recipe_rule_;
  std::vector<const h5::Dataset*> arrays_;
  std::size_t next_array_ = 0;
  Array<std::byte> bytes_;
  Array<double> numbers_;
};

}  // namespace

std::unique_ptr<Source> open_hdf5(const Input& input, const Recipe& recipe) {
  return std::make_unique<Hdf5Source>(input, recipe);
}

}  // namespace sparsedist
