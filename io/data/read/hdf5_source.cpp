// A data set, with every value checked, and every checksum that it has.

#include <cmath>

#include "io/data/read/array_cells.hpp"
#include "io/data/read/columns.hpp"
#include "io/data/read/hdf5_arrays.hpp"
#include "io/data/read/number_text.hpp"
#include "io/data/read/source.hpp"
#include "io/data/read/spelled_numbers.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// Empty if it is missing.
std::string_view class_at(const std::vector<std::string>& classes, double place) {
  if (std::isnan(place)) return "";
  if (place >= 0 && place < std::ssize(classes) && place == std::floor(place))
    return classes[static_cast<std::size_t>(place)];
  throw InputError("{} is not a place among its {} classes", place, classes.size());
}

class Hdf5Source final : public ArraySource {
 public:
  Hdf5Source(const Input& input, const Recipe& recipe)
      : recipe_(recipe), file_(input.path, recipe), arrays_(file_, checksums_), readers_(recipe) {
    for (std::size_t f = 0; f < file_.bags.size(); ++f)
      check_id_kind(file_.bags[f], recipe.spec.features[f]);
    follow_applied_rules();
    set_size(file_.samples, arrays_.values_per_row());
    if (const auto unused = file_.unused(); !unused.empty()) {
      notes.push_back("unused columns: " + list_in_quotes(unused));
    }
  }

  std::vector<std::string> column_names() const override { return stored_columns(file_.file); }

  void verify(std::span<const std::uint64_t> checksums, std::int64_t positives) const override {
    arrays_.verify(checksums);
    // The first release stored no checksums, but this count shows labels that were zeroed.
    if (!file_.labels || has_checksum(*file_.labels) || !file_.file.has("/conversion")) return;
    const auto stored = file_.file.object("/conversion").attribute<std::int64_t>("positives");
    const bool applies_rule = file_.label_rule.empty() && !label_rule(recipe_.spec.label).empty();
    if (positives == stored || applies_rule) return;
    throw InputError("{} has {} positives, but had {} when it was converted; the file is damaged",
                     place_of(*file_.labels), positives, stored);
  }

 private:
  static void check_id_kind(const DataFile::BagColumn& column, const FeatureSpec& feature) {
    if (!column.made_by || (column.made_by == IdKind::hash) == (feature.ids == IdKind::hash))
      return;
    throw InputError("{} was made with `ids: {}`, but the table {} has `ids: {}`; convert it again",
                     place_of(column.ids), name_of(*column.made_by), in_quotes(feature.table),
                     name_of(feature.ids));
  }

  /// `convert` has already applied its job's rules, and says so.
  void follow_applied_rules() {
    const auto expect_rule = [](const h5::Dataset& dataset, const std::string& stored,
                                const std::string& key, const std::string& asked) {
      if (asked.empty() || asked == stored) return;
      throw InputError("{} was made by the rule {}, but {} asks for {}", place_of(dataset),
                       in_quotes(stored), key, in_quotes(asked));
    };
    if (file_.labels && !file_.label_rule.empty()) {
      expect_rule(*file_.labels, file_.label_rule, "data.label", label_rule(recipe_.spec.label));
      readers_.label = LabelReader(recipe_.spec, {});
    }
    for (std::size_t t = 0; t < file_.targets.size(); ++t) {
      const auto& [task, rule] = recipe_.targets()[t];
      const DataFile::ValueColumn& stored = file_.targets[t];
      if (stored.rule.empty()) continue;
      expect_rule(
          stored.values, stored.rule, "tasks." + task.name,
          task.type == TaskType::binary ? label_rule(rule) : std::string(name_of(task.type)));
      ready_targets_.insert(t);
    }
  }

  /// Calls use(i, number) for each of the rows' numbers.
  template <class Use>
  void visit(const h5::Dataset& dataset, const h5::Slab& rows, Use&& use) {
    arrays_.read(dataset, rows, numbers_);
    check_each(place_of(dataset), rows.first_row * h5::row_length(dataset.shape()), numbers_.size(),
               [&](std::int64_t i) { use(i, numbers_[i]); });
  }

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    const h5::Slab rows{first, count};
    if (file_.labels) {
      visit(*file_.labels, rows, [&](auto i, double x) {
        samples.labels[i] = readers_.label(x, samples.unlisted_labels);
      });
    }
    if (file_.weights)
      visit(*file_.weights, rows,
            [&](auto i, double x) { samples.weights[i] = checked_weight(x); });
    auto numbers = samples.dense.begin();
    for (const h5::Dataset& dataset : file_.dense) {
      const std::int64_t width = h5::row_length(dataset.shape());
      visit(dataset, rows, [&](auto i, double x) {
        numbers[width == 1 ? 0 : i % width].push_back(checked_dense(x));
      });
      numbers += width;
    }
    for (std::size_t t = 0; t < file_.targets.size(); ++t)
      read_targets(t, rows, *numbers++, samples.target_values[t]);
    if (file_.times)
      visit(*file_.times, rows, [&](auto, double x) { numbers->push_back(readers_.time.time(x)); });
    for (std::size_t f = 0; f < file_.bags.size(); ++f)
      read_feature(f, rows, readers_.bag_of(f, samples));
    for (std::size_t s = 0; s < file_.texts.size(); ++s)
      read_text(file_.texts[s], rows, samples.features[recipe_.first_spelled() + s]);
  }

  void read_targets(std::size_t t, const h5::Slab& rows, Array<double>& values, LabelCounts& seen) {
    const DataFile::ValueColumn& column = file_.targets[t];
    const TargetReader& reader = readers_.targets[t];
    const bool is_ready = ready_targets_.contains(t);
    visit(column.values, rows, [&](auto, double x) {
      if (is_ready && x != 0 && x != 1 && !std::isnan(x)) throw InputError("{} is not 0 or 1", x);
      values.push_back(is_ready                 ? x
                       : column.classes.empty() ? reader(x, seen)
                                                : reader(class_at(column.classes, x), seen));
    });
  }

  void read_feature(std::size_t f, const h5::Slab& rows, const Bag& bag) {
    const DataFile::BagColumn& column = file_.bags[f];
    const IdReader& reader = readers_.ids[f];
    const IdKind kind = reader.feature.ids;
    const bool are_ready = kind == IdKind::hash ? column.is_hashed() : kind != IdKind::index;
    const bool are_kept = are_ready && reader.feature.ignore.empty() && !bag.weights;
    const std::int64_t first_id = arrays_.read_bags(column, rows.first_row, rows.rows,
                                                    are_kept ? bag.ids : stored_, numbers_);
    if (are_kept) return;

    if (column.weights) {
      check_each(place_of(*column.weights), first_id, numbers_.size(),
                 [&](auto k) { checked_id_weight(numbers_[k]); });
    }
    const bool is_signed = h5::is_signed_integer(column.ids.type());
    const std::string place = place_of(column.ids);
    for (std::int64_t i = 0; i < rows.rows; ++i) {
      const std::int64_t begin = stored_.offsets[i];
      check_each(place, first_id + begin, stored_.offsets[i + 1] - begin, [&](auto k) {
        const std::uint64_t id = stored_.ids[begin + k];
        const float weight = column.weights ? numbers_[begin + k] : 1;
        if (!are_ready) return reader.add_integer(id, is_signed, bag, weight);
        if (!reader.ignores(id)) bag.add(id, weight);
      });
      bag.close();
    }
  }

  void read_text(const DataFile::TextColumn& column, const h5::Slab& rows, IdColumn& texts) {
    if (column.numbers) {
      const std::vector<std::string>& classes = column.numbers->classes;
      return visit(column.numbers->values, rows, [&](auto, double x) {
        texts.add_text(classes.empty() ? spelled_number(x) : class_at(classes, x));
      });
    }
    arrays_.read_bags(*column.bags, rows.first_row, rows.rows, stored_, numbers_);
    if (!column.is_text)
      return spell_bags(stored_, h5::is_signed_integer(column.bags->ids.type()), texts);
    check_each(place_of(column.bags->ids), rows.first_row, rows.rows, [&](auto i) {
      const std::string text = stored_.text(i);
      expect_utf8(text);
      texts.add_text(text);
    });
  }

  const Recipe& recipe_;
  DataFile file_;
  Hdf5Arrays arrays_;
  CellReaders readers_;
  std::set<std::size_t> ready_targets_;  ///< the targets that are 0 or 1 already
  Array<double> numbers_;
  IdColumn stored_;
};

}  // namespace

std::unique_ptr<Source> open_hdf5(const Input& input, const Recipe& recipe) {
  return std::make_unique<Hdf5Source>(input, recipe);
}

}  // namespace sparsedist
