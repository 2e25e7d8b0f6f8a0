#include "lib/metrics/evaluation_totals.hpp"

#include "mpi/collectives.hpp"

namespace sparsedist {

EvaluationTotals::EvaluationTotals(const Schema& schema, Breakdown breakdown)
    : schema_(schema), breakdown_(std::move(breakdown)), columns_(breakdown_.segments.size()) {
  const bool has_groups = !breakdown_.group_by.empty();
  for (const TaskSpec& task : schema.tasks) {
    tasks_.push_back({TaskTotals(task, has_groups, true),
                      std::vector(columns_.size(), TaskTotals(task, has_groups, false))});
  }
}

std::vector<std::optional<std::uint64_t>> EvaluationTotals::groups_of(const Batch& batch) const {
  std::vector<std::optional<std::uint64_t>> groups(batch.samples);
  if (breakdown_.group_by.empty()) return groups;
  const auto cells = breakdown_.read(breakdown_.group_by, batch.rows.span().first(batch.samples));
  for (std::size_t b = 0; b < cells.size(); ++b) {
    if (!cells[b].empty()) groups[b] = std::hash<std::string>()(cells[b]);
  }
  return groups;
}

/// [column, sample].
std::vector<std::vector<std::uint32_t>> EvaluationTotals::parts_of(const Batch& batch) {
  std::vector<std::vector<std::uint32_t>> parts(columns_.size());
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    for (const std::string& cell :
         breakdown_.read(breakdown_.segments[c], batch.rows.span().first(batch.samples))) {
      parts[c].push_back(columns_[c].part_of(cell));
    }
  }
  return parts;
}

void EvaluationTotals::add(const Batch& batch, std::span<const float> outputs) {
  if (batch.samples == 0) return;
  samples_ += batch.samples;
  const auto groups = groups_of(batch);
  const auto parts = parts_of(batch);
  const float* next = outputs.data();
  for (std::size_t t = 0; t < tasks_.size(); ++t) {
    const TaskSpec& task = schema_.tasks[t];
    for (std::int64_t b = 0; b < batch.samples; ++b, next += task.width()) {
      const double target = target_of(batch, schema_, task, b);
      if (std::isnan(target)) continue;
      const MetricSums sample = MetricSums::of(task, next, target, batch.weights[b]);
      tasks_[t].whole.add(0, sample, *next, target, groups[b]);
      for (std::size_t c = 0; c < parts.size(); ++c)
        tasks_[t].by_column[c].add(parts[c][b], sample, *next, target, groups[b]);
    }
  }
}

Evaluation EvaluationTotals::over_ranks(World& world) && {
  std::vector<AgreedParts> agreed;
  agreed.reserve(columns_.size());
  for (const SegmentValues& column : columns_) agreed.push_back(column.agree(world));

  Evaluation all{all_reduce_each(world, std::vector{samples_}, std::plus())[0]};
  std::optional<double> loss;
  for (std::size_t t = 0; t < tasks_.size(); ++t) {
    const TaskSpec& task = schema_.tasks[t];
    auto whole = std::move(tasks_[t].whole).over_ranks(world, {{""}, {0}});
    if (whole.weight > 0) loss = loss.value_or(0) + task.weight * whole.parts[0][Metric::loss];
    TaskEvaluation& found = all.tasks.emplace_back(
        TaskEvaluation{task.name, task.type, whole.parts[0], std::move(whole.curve)});
    for (std::size_t c = 0; c < agreed.size(); ++c) {
      const auto parts = std::move(tasks_[t].by_column[c]).over_ranks(world, agreed[c]).parts;
      for (std::size_t part = 0; part < parts.size(); ++part)
        found.segments.push_back({breakdown_.segments[c], agreed[c].names[part], parts[part]});
    }
  }
  all.loss = loss.value_or(NAN);
  return all;
}

}  // namespace sparsedist
