#include "io/results/predictions.hpp"

#include <set>

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

class CsvPredictions : public PredictionWriter {
 public:
  CsvPredictions(const std::filesystem::path& path, const std::vector<std::string>& copied)
      : whole_(path), file_(whole_.draft()) {
    for (const std::string& name : copied) file_.write(csv_cell(name) + ',');
    file_.write("prediction\n");
  }

  void append(std::span<const float> probabilities,
              std::span<const std::vector<std::string>> cells) override {
    for (std::size_t row = 0; row < probabilities.size(); ++row) {
      for (const auto& column : cells) file_.write(csv_cell(column[row]) + ',');
      file_.write(fmt::format("{}\n", probabilities[row]));
    }
  }

  void commit() override {
    file_.flush();
    whole_.commit();
  }

 private:
  WholeFile whole_;
  TextFile file_;
};

class Hdf5Predictions : public PredictionWriter {
 public:
  Hdf5Predictions(const std::filesystem::path& path, std::int64_t rows,
                  const std::vector<std::string>& copied)
      : whole_(path), file_(h5::File::create(whole_.draft())) {
    file_.set_format(predictions_format);
    columns_.push_back(file_.create_dataset("/prediction", h5::Type::float32, {rows}));
    for (const std::string& name : copied) {
      columns_.push_back(file_.create_dataset('/' + h5::escape(name), h5::Type::string, {rows}));
    }
  }

  void append(std::span<const float> probabilities,
              std::span<const std::vector<std::string>> cells) override {
    const h5::Slab slab{written_, std::ssize(probabilities)};
    columns_[0].write(slab, probabilities.data());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      columns_[column + 1].write_strings(slab, cells[column]);
    }
    written_ += slab.rows;
  }

  void commit() override {
    columns_.clear();
    file_.close();
    whole_.commit();
  }

 private:
  WholeFile whole_;
  h5::File file_;
  std::vector<h5::Dataset> columns_;
  std::int64_t written_ = 0;
};

}  // namespace

void check_prediction_output(const std::filesystem::path& path,
                             const std::vector<std::string>& copied) {
  check_csv_or_hdf5(path);
  std::set<std::string> columns = {"prediction"};
  for (const std::string& name : copied) {
    if (!columns.insert(name).second) {
      throw InputError("--copy {}: the output already has a column of that name", name);
    }
  }
}

std::unique_ptr<PredictionWriter> make_prediction_writer(const std::filesystem::path& path,
                                                         std::int64_t rows,
                                                         const std::vector<std::string>& copied) {
  if (path.extension() == ".csv") return std::make_unique<CsvPredictions>(path, copied);
  return std::make_unique<Hdf5Predictions>(path, rows, copied);
}

}  // namespace sparsedist
