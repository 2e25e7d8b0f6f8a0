#pragma once

#include <functional>

#include "lib/batch/batch.hpp"
#include "lib/metrics/task_totals.hpp"

namespace sparsedist {

/// The columns by which metrics are grouped and broken down.
struct Breakdown {
  using Cells = std::vector<std::string>;

  std::string group_by;  ///< empty for no GAUC; a sample whose cell is empty is in no group
  std::vector<std::string> segments;
  /// The text of one of those columns, for Batch::rows.
  std::function<Cells(const std::string& column, std::span<const std::int64_t> rows)> read;
};

/// One rank's totals towards all metrics of all tasks.
class EvaluationTotals {
 public:
  /// The schema must outlive it.
  EvaluationTotals(const Schema& schema, Breakdown breakdown);

  /// `outputs` has task after task, each [samples, its width].
  void add(const Batch& batch, std::span<const float> outputs);
  /// Collective; every rank gets the metrics of all ranks' samples pooled.
  Evaluation over_ranks(World& world) &&;

 private:
  struct OfTask {
    TaskTotals whole;
    std::vector<TaskTotals> by_column;
  };

  std::vector<std::optional<std::uint64_t>> groups_of(const Batch& batch) const;
  std::vector<std::vector<std::uint32_t>> parts_of(const Batch& batch);

  const Schema& schema_;
  Breakdown breakdown_;
  std::vector<SegmentValues> columns_;
  std::vector<OfTask> tasks_;
  std::int64_t samples_ = 0;
};

}  // namespace sparsedist
