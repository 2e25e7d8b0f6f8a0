// A data set that a user wrote, with every value checked.

#include "io/data/data_file.hpp"
#include "io/data/limits.hpp"
#include "io/data/read/array_cells.hpp"
#include "io/data/read/cells.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

std::string place_of(const h5::Dataset& dataset) {
  return fmt::format("{}: {}", dataset.file_name(), dataset.path());
}

class Hdf5Source final : public ArraySource {
 public:
  Hdf5Source(const Input& input, const Recipe& recipe)
      : spec_(recipe.spec), file_(input.path, recipe), parser_(label_reading(recipe)) {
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

 private:
  /// `convert` has already applied its job's rule, and says so.
  DataSpec label_reading(const Recipe& recipe) const {
    if (!file_.labels || file_.label_rule.empty()) return recipe.spec;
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
      dataset.read({first, count}, numbers_.data());
      check_each(place_of(dataset), first, count, [&](auto i) { values[i] = check(numbers_[i]); });
    };
    if (file_.labels) {
      read_numbers(*file_.labels, samples.labels.data(),
                   [&](double x) { return parser_.label(x); });
    }
    if (file_.weights) read_numbers(*file_.weights, samples.weights.data(), checked_weight);
    for (std::size_t d = 0; d < file_.dense.size(); ++d) {
      read_numbers(file_.dense[d], samples.dense[d].extend(count), checked_dense);
    }
    for (std::size_t f = 0; f < file_.bags.size(); ++f)
      read_bags(f, first, count, samples.features[f]);
  }

  void read_bags(std::size_t f, std::int64_t first, std::int64_t count, IdColumn& bags) const {
    const DataFile::BagColumn& column = file_.bags[f];
    bags.offsets.resize(count + 1);
    if (column.offsets) {
      column.offsets->read({first, count + 1}, bags.offsets.data());
      check_offsets(column, first, bags.offsets);
    } else {
      for (std::int64_t i = 0; i <= count; ++i) bags.offsets[i] = (first + i) * column.width;
    }
    const std::int64_t first_id = bags.offsets[0];
    for (std::int64_t& offset : bags.offsets) offset -= first_id;

    bags.ids.resize(bags.offsets[count]);
    const bool is_signed = h5::is_signed_integer(column.ids.type());
    column.ids.read(column.offsets ? h5::Slab{first_id, bags.ids.size()} : h5::Slab{first, count},
                    h5::integer_type(is_signed, 8), bags.ids.data());
    if (const FeatureSpec& feature = spec_.features[f]; feature.ids == IdKind::index) {
      check_each(place_of(column.ids), first_id, bags.ids.size(),
                 [&](auto i) { integer_id(bags.ids[i], is_signed, feature.ids, feature.rows); });
    }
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
  CellParser parser_;
  Array<double> numbers_;
};

}  // namespace

std::unique_ptr<Source> open_hdf5(const Input& input, const Recipe& recipe) {
  return std::make_unique<Hdf5Source>(input, recipe);
}

}  // namespace sparsedist
