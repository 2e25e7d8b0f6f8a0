#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sparsedist {

/// Writes predictions in order, a batch at a time. The file appears only on `commit`.
class PredictionWriter {
 public:
  virtual ~PredictionWriter() = default;

  /// `cells` holds these rows of each copied column.
  virtual void append(std::span<const float> probabilities,
                      std::span<const std::vector<std::string>> cells) = 0;
  virtual void commit() = 0;
};

/// Refuses a name that ends in neither .csv nor .h5, and copied columns whose names would clash.
void check_prediction_output(const std::filesystem::path& path,
                             const std::vector<std::string>& copied);

std::unique_ptr<PredictionWriter> make_prediction_writer(const std::filesystem::path& path,
                                                         std::int64_t rows,
                                                         const std::vector<std::string>& copied);

}  // namespace sparsedist
