#pragma once

// From a job's description of its data to batches.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "lib/batch/batch.hpp"
#include "lib/spec/schema.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

enum class DataUse {
  training,  ///< `train` and `eval` or the holdout; no training samples is an InputError
  /// Only `eval`, or else the holdout of `train`; none is an InputError. A log of events also reads
  /// `train`, as the past. Under a retrieval task, the samples to evaluate are users' queries.
  evaluation,
  prediction,  ///< only `eval`, in input order; labels are 0 and weights 1, whatever the files hold
  recommendation  ///< likewise, but a query for each user, in the order of their first rows
};

struct DataOptions {
  DataUse use = DataUse::training;
  /// Where converted files go if the spec names no cache. Created if it is needed.
  std::filesystem::path default_cache;
  /// A stored model's columns and tasks, whose statistics are taken in place of new ones. So is its
  /// catalogue, except in training.
  Schema fitted{.tasks = {}};
  /// The input's columns that `copied_cells` will give. A query's are of its user's first row.
  std::vector<std::string> copy;
  /// For evaluation: how `train` is read, if it is of another format than `eval`.
  std::optional<DataSpec> past;
  std::int64_t sort_bytes = 16 << 20;  ///< about how much of a log a rank sorts at once
};

class SampleReader;
class SampleSet;

struct LoaderThreads {
  int count = 1;
  std::vector<int> cores;  ///< on which they may run; none leaves that as it is
};

/// A job's data, ready to read. The same on every rank.
struct Data {
  Schema schema;
  std::vector<double> mean_bag_sizes;  ///< of each feature
  std::int64_t train_samples = 0;
  std::int64_t eval_samples = 0;
  std::int64_t samples_without_holdout = 0;  ///< that `train` would give
  /// Of the training samples' content. It survives moving or touching the files, and any ranks.
  /// A holdout by time adds a suffix for its rows.
  std::string fingerprint;
  std::string eval_fingerprint;  ///< likewise, of the evaluation files
  /// How each feature's ids were read, and whether their text was normalised. A data set may have
  /// had a say: see DataSpec::follows_model.
  std::vector<IdKind> id_kinds;
  bool normalizes = true;
  std::vector<std::string> of_item;   ///< for retrieval: `data.events.of_item`, given or found
  std::vector<std::string> notes;     ///< for rank 0 to print: unused columns, the cache
  std::vector<std::string> warnings;  ///< likewise: empty files, skipped rows, one class only

  std::shared_ptr<const SampleSet> train;
  std::shared_ptr<const SampleSet> eval;
  bool shuffle = true;
  int rank = 0;
  int ranks = 1;
  LoaderThreads loader;
};

/// Collective. Converts the input, or reuses the cache. Bad input throws InputError on every rank.
Data open_data(World& world, const DataSpec& spec, const DataOptions& options);

/// Collective. What a stored model knows of its data: enough to trace it, and no file is read.
Data data_without_samples(World& world, const DataSpec& spec, const Schema& fitted);

/// Collective. Writes all of `train`, with any holdout, as one HDF5 data set. Of the result, only
/// `train_samples`, `notes` and `warnings` are set.
Data convert_data(World& world, const DataSpec& spec, const std::filesystem::path& output);

/// The last batch of an epoch may be short.
constexpr std::int64_t steps_per_epoch(std::int64_t samples, std::int64_t batch) {
  return (samples + batch - 1) / batch;
}

/// Steps count from 0 and run on across epochs.
struct TrainingRange {
  std::int64_t batch = 0;  ///< global
  std::uint64_t seed = 0;
  std::int64_t first_step = 0;
  std::int64_t end_step = 0;
};

struct EvaluationRange {
  std::int64_t batch = 0;        ///< global
  std::int64_t max_samples = 0;  ///< 0 for all; otherwise the same, evenly spread ones each time
};

/// This rank's part of each batch, read ahead by threads. Not collective; may outlive `data`.
std::unique_ptr<BatchSource> training_batches(const Data& data, const TrainingRange& range);
/// Likewise, in input order: batch i holds samples [i * batch, (i + 1) * batch), rank 0's first.
std::unique_ptr<BatchSource> evaluation_batches(const Data& data, const EvaluationRange& range);

/// The text in column `DataOptions::copy[column]` of `count` prediction samples from `first` on.
std::vector<std::string> copied_cells(const Data& data, std::size_t column, std::int64_t first,
                                      std::int64_t count);

/// The text of the columns that `metrics` names, for the samples of `Data::eval`. It is spelled as
/// a hashed id would be, and empty if it is missing. Not collective; may outlive the Data.
class EvaluationCells {
 public:
  explicit EvaluationCells(const Data& data);

  /// `rows` are those of a Batch.
  std::vector<std::string> read(const std::string& column, std::span<const std::int64_t> rows);

 private:
  std::shared_ptr<const SampleSet> set_;
  std::shared_ptr<SampleReader> reader_;
  std::vector<std::int64_t> chosen_;  ///< the rows whose pages the reader holds
};

}  // namespace sparsedist
