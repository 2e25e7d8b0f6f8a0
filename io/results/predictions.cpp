#include "io/results/predictions.hpp"

#include <algorithm>
#include <set>

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

const std::string& likeliest_of(const PredictedColumn& column, const double* row) {
  const double* first = row + column.place;
  return column.classes.at(std::max_element(first, first + column.classes.size()) - first);
}

class CsvPredictions : public PredictionWriter {
 public:
  CsvPredictions(const std::filesystem::path& path, std::vector<PredictedColumn> predicted,
                 const std::vector<std::string>& copied)
      : whole_(path), file_(whole_.draft()), predicted_(std::move(predicted)) {
    for (const std::string& name : copied) file_.write(csv_cell(name) + ',');
    for (const PredictedColumn& column : predicted_) write(guarded(column.name), column);
  }

  void append(std::size_t rows, std::span<const double> predictions,
              std::span<const std::vector<std::string>> cells) override {
    for (std::size_t row = 0; row < rows; ++row) {
      for (const auto& column : cells) file_.write(guarded(column[row]) + ',');
      const double* values = &predictions[row * (predictions.size() / rows)];
      for (const PredictedColumn& column : predicted_) write(text_of(column, values), column);
    }
  }

  void commit() override {
    file_.flush();
    whole_.commit();
  }

  std::int64_t guarded_cells() const override { return guarded_cells_; }

 private:
  std::string guarded(const std::string& text) {
    guarded_cells_ += looks_like_formula(text);
    return csv_cell(text);
  }

  std::string text_of(const PredictedColumn& column, const double* row) {
    if (column.kind == PredictedColumn::likeliest_class) return guarded(likeliest_of(column, row));
    if (column.kind == PredictedColumn::value) return fmt::format("{}", row[column.place]);
    return fmt::format("{}", static_cast<float>(row[column.place]));
  }

  void write(const std::string& cell, const PredictedColumn& column) {
    file_.write(cell + (&column == &predicted_.back() ? '\n' : ','));
  }

  WholeFile whole_;
  TextFile file_;
  std::vector<PredictedColumn> predicted_;
  std::int64_t guarded_cells_ = 0;
};

class Hdf5Predictions : public PredictionWriter {
 public:
  Hdf5Predictions(const std::filesystem::path& path, std::int64_t rows,
                  std::vector<PredictedColumn> predicted, const std::vector<std::string>& copied)
      : whole_(path), file_(h5::File::create(whole_.draft())), predicted_(std::move(predicted)) {
    file_.set_format(predictions_format);
    const auto create = [&](const std::string& name, h5::Type type) {
      datasets_.push_back(file_.create_dataset('/' + h5::escape(name), type, {rows}));
    };
    constexpr std::array types{h5::Type::float32, h5::Type::float64, h5::Type::string};
    for (const PredictedColumn& column : predicted_) create(column.name, types.at(column.kind));
    for (const std::string& name : copied) create(name, h5::Type::string);
  }

  void append(std::size_t rows, std::span<const double> predictions,
              std::span<const std::vector<std::string>> cells) override {
    const h5::Slab slab{written_, static_cast<std::int64_t>(rows)};
    auto dataset = datasets_.begin();
    for (const PredictedColumn& column : predicted_) write(*dataset++, slab, column, predictions);
    for (const auto& column : cells) (dataset++)->write_strings(slab, column);
    written_ += slab.rows;
  }

  void commit() override {
    datasets_.clear();
    file_.close();
    whole_.commit();
  }

 private:
  static void write(const h5::Dataset& dataset, const h5::Slab& slab, const PredictedColumn& column,
                    std::span<const double> predictions) {
    const auto row = [&](std::int64_t i) {
      return &predictions[i * (predictions.size() / slab.rows)];
    };
    if (column.kind == PredictedColumn::likeliest_class) {
      std::vector<std::string> texts(slab.rows);
      for (std::int64_t i = 0; i < slab.rows; ++i) texts[i] = likeliest_of(column, row(i));
      dataset.write_strings(slab, texts);
    } else {
      std::vector<double> values(slab.rows);
      for (std::int64_t i = 0; i < slab.rows; ++i) values[i] = row(i)[column.place];
      dataset.write(slab, values.data());
    }
  }

  WholeFile whole_;
  h5::File file_;
  std::vector<PredictedColumn> predicted_;
  std::vector<h5::Dataset> datasets_;  ///< of those, and then of the copied columns
  std::int64_t written_ = 0;
};

}  // namespace

std::vector<PredictedColumn> predicted_columns(std::span<const TaskSpec> tasks) {
  using enum PredictedColumn::Kind;
  std::vector<PredictedColumn> columns;
  for (int place = 0; const TaskSpec& task : tasks) {
    if (task.type == TaskType::multiclass) {
      columns.push_back({task.name, likeliest_class, place, task.classes});
      for (int next = place; const std::string& name : task.classes)
        columns.push_back({task.name + '.' + name, probability, next++});
    } else {
      columns.push_back(
          {task.name, task.type == TaskType::regression ? value : probability, place});
    }
    place += task.width();
  }
  return columns;
}

void check_prediction_names(const std::vector<PredictedColumn>& predicted,
                            const std::vector<std::string>& copied) {
  std::set<std::string> taken;
  for (const PredictedColumn& column : predicted) {
    if (!taken.insert(column.name).second) {
      throw InputError("two tasks would both write a column named '{}'", column.name);
    }
  }
  for (const std::string& name : copied) {
    if (!taken.insert(name).second) {
      throw InputError("--copy {}: the output already has a column of that name", name);
    }
  }
}

std::unique_ptr<PredictionWriter> make_prediction_writer(
    const std::filesystem::path& path, std::int64_t rows,
    const std::vector<PredictedColumn>& predicted, const std::vector<std::string>& copied) {
  if (path.extension() == ".csv") return std::make_unique<CsvPredictions>(path, predicted, copied);
  return std::make_unique<Hdf5Predictions>(path, rows, predicted, copied);
}

}  // namespace sparsedist
