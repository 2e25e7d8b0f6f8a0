#include "io/data/statistics.hpp"

#include <cmath>

#include "io/data/load/sample_reader.hpp"
#include "io/data/survey.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// Welford's and Chan's updates, which stay exact for a constant column and accurate for
/// timestamps.
struct Moments {
  void add(const Moments& other) {
    if (other.count == 0) return;
    const double difference = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + difference * count * difference * share;
    mean += difference * share;
    count += other.count;
  }

  double count = 0;
  double mean = 0;
  double squares = 0;  ///< of the distances from the mean
};

/// Of each of these columns.
std::vector<Moments> moments_of(Crew& crew, const SampleSet& set, std::span<const int> columns,
                                std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t rows_at_once = 4096;
  SampleReader reader(set.files());
  Array<std::int64_t> rows;
  Array<double> values;
  std::vector<Moments> moments(columns.size());
  for (std::int64_t first = begin; first < end; first += rows_at_once) {
    rows.resize(0);
    set.add_rows(first, std::min(rows_at_once, end - first), rows);
    reader.choose(rows);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      reader.read_dense(columns[c], values);
      for (const double value : values) {
        if (!std::isnan(value)) moments[c].add({1, value, 0});
      }
    }
    crew.report_progress();
  }
  return moments;
}

void fit_standard_columns(Crew& crew, const SampleSet& set, const std::vector<int>& fitted,
                          std::vector<DenseColumn>& columns) {
  if (fitted.empty()) return;
  // The slices, and the order in which they are merged, do not depend on the ranks.
  const std::int64_t slices = std::min<std::int64_t>(1024, 1 + set.size() / 4096);
  std::vector<Moments> totals(fitted.size());
  for (std::int64_t first = 0; first < slices; first += crew.size()) {
    const auto edge = [&](std::int64_t slice) {
      return set.size() * std::min(slice, slices) / slices;
    };
    const std::int64_t own = first + crew.rank();
    for (const auto& slice :
         crew.exchange(moments_of(crew, set, fitted, edge(own), edge(own + 1)))) {
      for (std::size_t c = 0; c < fitted.size(); ++c) totals[c].add(slice[c]);
    }
  }
  for (std::size_t c = 0; c < fitted.size(); ++c) {
    DenseColumn& column = columns[fitted[c]];
    const Moments& whole = totals[c];
    if (!std::isfinite(whole.squares)) {
      throw InputError("column {}: its values are too large for `standard`; use `log`",
                       in_quotes(column.name));
    }
    column.mean = whole.mean;
    column.deviation = whole.squares > 0 ? std::sqrt(whole.squares / whole.count) : 1;
  }
}

/// The stored column that means the same, or null.
const DenseColumn* find_like(const DenseColumn& column, const std::vector<DenseColumn>& stored) {
  const auto found = std::ranges::find_if(stored, [&](const DenseColumn& other) {
    return other.name == column.name && other.element == column.element &&
           other.transform == column.transform;
  });
  return found == stored.end() ? nullptr : &*found;
}

}  // namespace

void fit_statistics(Crew& crew, const SampleSet* training, const Schema& stored, Schema& schema) {
  std::vector<int> standard, quantile, tasks;
  for (int d = 0; d < std::ssize(schema.dense); ++d) {
    DenseColumn& column = schema.dense[d];
    if (column.transform == DenseTransform::none || column.transform == DenseTransform::log)
      continue;
    if (const DenseColumn* known = find_like(column, stored.dense)) {
      const bool is_of_item = column.is_of_item;
      column = *known;
      column.is_of_item = is_of_item;
    } else if (training) {
      (column.transform == DenseTransform::standard ? standard : quantile).push_back(d);
    } else {
      throw InputError("the model has no `{}` statistics for the column {}",
                       name_of(column.transform), in_quotes(column.name));
    }
  }
  for (int t = 0; t < std::ssize(schema.tasks); ++t) {
    TaskSpec& task = schema.tasks[t];
    const auto known = std::ranges::find(stored.tasks, task.name, &TaskSpec::name);
    if (known != stored.tasks.end() && known->type == task.type && known->loss == task.loss) {
      task.mean = known->mean;
      task.deviation = known->deviation;
    } else if (task.type != TaskType::multiclass && task.type != TaskType::retrieval) {
      tasks.push_back(t);
    }
  }
  if (!training) return;
  fit_standard_columns(crew, *training, standard, schema.dense);
  fit_on_survey(crew, *training, quantile, tasks, schema);
}

}  // namespace sparsedist
