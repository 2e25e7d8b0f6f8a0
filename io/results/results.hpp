#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "io/hdf5/file.hpp"
#include "io/results/history.hpp"
#include "lib/executor/timeline.hpp"
#include "mpi/record.hpp"

namespace sparsedist {

struct Results {
  Record attributes;  ///< of the root; scalars only
  std::string job;
  const History& history;
  /// Each rank's return value. A scalar is stored as [ranks], and an array as [ranks, length],
  /// padded with NaN or 0. A rank that lacks a name counts as padding.
  std::span<const Record> ranks;
};

/// Adds each phase's seconds, exposed seconds and bytes sent, less those that `before` had.
void add_phases(Record& record, const Timeline& timeline, const Timeline& before = {});

// The parts that other files share with results. `group` ends in a slash.
void write_attributes(const h5::File& file, const Record& attributes);
void write_ranks(const h5::File& file, const std::string& group, std::span<const Record> ranks);

/// Replaces the file, whole. One rank calls it.
void write_results(const std::filesystem::path& path, const Results& results);

/// Those of a results file or a model.
EvalRows read_evaluations(const h5::File& file);

/// A root attribute of a results file, or nothing if the file or the attribute cannot be read.
std::string results_attribute(const std::filesystem::path& path, const std::string& name);

/// Whether the file tells of a run that failed before its first step.
bool is_false_start(const std::filesystem::path& results);

}  // namespace sparsedist
