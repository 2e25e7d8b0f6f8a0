#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "io/data/data.hpp"
#include "io/hdf5/file.hpp"
#include "tests/io/shared_folder.hpp"

namespace sparsedist {

struct Sample {
  auto members() { return std::tie(row, label, weight, dense, bags); }
  bool operator==(const Sample&) const = default;

  std::int64_t row = 0;
  float label = 0;
  float weight = 1;
  std::vector<double> dense;  ///< `absent` where missing
  std::vector<std::vector<std::uint64_t>> bags;
};
std::ostream& operator<<(std::ostream& out, const Sample& sample);

constexpr double absent = -12345;

/// As a batch holds the weights of ids.
std::vector<std::uint64_t> bits_of(const std::vector<float>& weights);

using GlobalBatch = std::vector<Sample>;

/// This rank's part of every batch.
std::vector<GlobalBatch> drain(BatchSource& source);
/// Collective: all ranks' parts, joined.
std::vector<GlobalBatch> global_batches(const std::unique_ptr<BatchSource>& source);
std::vector<Sample> joined(const std::vector<GlobalBatch>& batches);
std::vector<std::int64_t> rows_of(const std::vector<Sample>& samples);

/// `filter` is "gzip", "zstd", "bzip2" or "xz".
std::string compressed(const std::string& text, const char* filter);
std::string content_of(const std::string& path);

testing::AssertionResult mentions(const std::string& message,
                                  const std::vector<std::string>& parts);

/// A job that reads the label `y`, the number `x` and the integer `id`. All is collective.
class DataTest : public testing::Test {
 protected:
  DataTest();

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& content) const;
  std::string write_data_set(const std::string& name,
                             const std::function<void(const h5::File&)>& fill) const;
  /// Makes this the only training file.
  void train_on(const std::string& content) { spec.train = {{write("in.csv", content)}}; }
  /// Rows whose `x` and `id` count up from `first`.
  static std::string counting(int rows, int first = 0);

  Data open(DataOptions options = {}) const;
  /// The training samples in file order.
  std::vector<Sample> samples() const;
  std::vector<Sample> samples_of(const std::string& content) {
    return train_on(content), samples();
  }
  /// Converts the training files to a data set, and makes that the training file.
  void train_on_converted();
  /// Of all evaluation samples.
  static std::vector<std::string> cells_of(const Data& data, const std::string& column);
  std::string refusal() const;
  std::string refusal_of(const std::string& content) { return train_on(content), refusal(); }

  SharedFolder folder;
  DataSpec spec;
};

}  // namespace sparsedist
