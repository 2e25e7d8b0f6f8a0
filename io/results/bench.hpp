#pragma once

#include <cmath>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "mpi/record.hpp"

namespace sparsedist {

/// One combination of the varied values, and what its runs returned.
struct BenchRow {
  std::vector<std::string> values;  ///< one for each varied key
  std::string job;                  ///< as run
  std::string error;                ///< why it was refused or failed; it then has no runs
  /// For each repeat, each rank's `seconds`, `samples`, `step_seconds`, `peak_memory_bytes` and
  /// `exposed_seconds/PHASE`, with anything else.
  std::vector<std::vector<Record>> runs;
};

/// Over all of a row's runs. A step lasts as long as it does on its slowest rank.
struct BenchSummary {
  double samples_per_second = NAN;  ///< the median run's
  double least_samples_per_second = NAN;
  double most_samples_per_second = NAN;
  double median_step_seconds = NAN;
  double p99_step_seconds = NAN;
  double exposed_seconds = NAN;  ///< a step, on the average rank
  std::int64_t peak_memory_bytes = 0;
  std::int64_t slowest_rank = -1;  ///< the one that waited least, and so kept the others waiting
};
BenchSummary summarize(const BenchRow& row);

/// Replaces the file, whole. One rank calls it.
void write_bench(const std::filesystem::path& path, const Record& attributes,
                 std::span<const std::string> keys, std::span<const BenchRow> rows);

}  // namespace sparsedist
