// Criteo as TorchRec and MLPerf preprocess it: a dense matrix, labels, and either one matrix of
// ids or a zip file with a matrix for each feature.

#include "io/data/read/array_cells.hpp"
#include "io/data/read/columns.hpp"
#include "io/data/read/npy_array.hpp"
#include "io/data/read/source.hpp"
#include "io/data/read/spelled_numbers.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

class NpySource final : public ArraySource {
 public:
  NpySource(const Input& input, const Recipe& recipe)
      : recipe_(recipe),
        spec_(recipe.spec),
        readers_(recipe),
        dense_(std::make_unique<ByteStream>(input.path)) {
    if (recipe.weighted()) throw InputError("data.weight: npy files hold no weights");
    if (!recipe.targets().empty())
      throw InputError("tasks: npy files hold one binary label and no targets; use data.label");
    if (!recipe.time.empty()) throw InputError("data.events.time: npy files hold no times");
    for (const DenseColumn& column : spec_.dense) {
      if (column.element >= 0) throw InputError("data.dense: npy files hold no vectors");
      dense_columns_.push_back(column_number(column.name, "I", dense_.columns(), input.path));
    }
    if (recipe.labelled) {
      labels_.emplace(std::make_unique<ByteStream>(input.companions[1]));
      expect_same_rows(*labels_);
      if (labels_->columns() != 1)
        throw InputError("{}: labels must be one column", labels_->name());
    }
    open_ids(input.companions[0]);

    double values = dense_.columns();
    for (const NpyArray& array : ids_) values += 2 * array.columns();
    set_size(dense_.rows(), values);
  }

  bool can_seek() const override { return !is_multi_hot_; }

 private:
  static int column_number(const std::string& name, const std::string& prefix, std::int64_t columns,
                           const std::string& path) {
    const std::vector<int> found = match_name(numbered_columns(prefix, columns), name);
    if (!found.empty()) return found[0];
    throw InputError("{}: there is no column {}; the columns are {}1 to {}{}", path,
                     in_quotes(name), prefix, prefix, columns);
  }

  void expect_same_rows(const NpyArray& array) const {
    if (array.rows() == dense_.rows()) return;
    throw InputError("{}: it has {} rows, but {} has {}", array.name(), array.rows(), dense_.name(),
                     dense_.rows());
  }

  void open_ids(const std::string& path) {
    constexpr std::int64_t most_members = 1000;
    is_multi_hot_ = path.ends_with(".npz");
    if (!is_multi_hot_) ids_.emplace_back(std::make_unique<ByteStream>(path));
    for (const FeatureSpec& feature : spec_.features) {
      const std::int64_t columns = is_multi_hot_ ? most_members : ids_[0].columns();
      id_columns_.push_back(column_number(feature.column, "C", columns, path));
      if (!is_multi_hot_) continue;
      ids_.emplace_back(
          std::make_unique<ByteStream>(path, fmt::format("{}.npy", id_columns_.back())));
    }
    for (const NpyArray& array : ids_) {
      expect_same_rows(array);
      if (!h5::is_integer(array.type())) {
        throw InputError("{}: ids must be integers, not {}", array.name(), name_of(array.type()));
      }
    }
  }

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    if (labels_) {
      labels_->read(first, count, numbers_);
      check_each(labels_->name(), first, count, [&](auto i) {
        samples.labels[i] = readers_.label(numbers_[i], samples.unlisted_labels);
      });
    }
    dense_.read(first, count, numbers_);
    for (std::size_t d = 0; d < dense_columns_.size(); ++d) {
      check_each(dense_.name() + ": column " + spec_.dense[d].name, first, count, [&](auto i) {
        samples.dense[d].push_back(
            checked_dense(numbers_[i * dense_.columns() + dense_columns_[d]]));
      });
    }
    for (std::size_t f = 0; f < id_columns_.size(); ++f) {
      NpyArray& array = ids_[is_multi_hot_ ? f : 0];
      if (is_multi_hot_ || f == 0) array.read(first, count, integers_);
      const FeatureSpec& feature = spec_.features[f];
      const bool is_signed = h5::is_signed_integer(array.type());
      const std::int64_t begin = is_multi_hot_ ? 0 : id_columns_[f];
      const std::int64_t end = is_multi_hot_ ? array.columns() : begin + 1;
      const Bag bag = readers_.bag_of(f, samples);
      check_each(array.name() + ": column " + feature.column, first, count, [&](auto i) {
        for (std::int64_t k = begin; k < end; ++k) {
          readers_.ids[f].add_integer(integers_[i * array.columns() + k], is_signed, bag);
        }
        bag.close();
      });
    }
    spell_inputs(recipe_, samples);
  }

  const Recipe& recipe_;
  const DataSpec& spec_;
  CellReaders readers_;
  NpyArray dense_;
  std::optional<NpyArray> labels_;
  std::vector<NpyArray> ids_;
  bool is_multi_hot_ = false;
  std::vector<int> dense_columns_;
  std::vector<int> id_columns_;
  Array<double> numbers_;
  Array<std::uint64_t> integers_;
};

}  // namespace

std::unique_ptr<Source> open_npy(const Input& input, const Recipe& recipe) {
  return std::make_unique<NpySource>(input, recipe);
}

}  // namespace sparsedist
