#include "io/data/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/data/load/sample_reader.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

using Values = std::vector<double>;

/// The values that some columns have in runs of rows. Column -1 is the label.
struct Survey {
  Survey(Crew& crew, const SampleSet& set, std::span<const int> columns) : values(columns.size()) {
    constexpr std::int64_t run_rows = 128, runs_at_once = 32, most_values = 1 << 25;
    const std::int64_t all_runs = (set.size() + run_rows - 1) / run_rows;
    const std::int64_t runs =
        std::min({all_runs, std::int64_t{1024}, 1 + most_values / run_rows / std::ssize(columns)});
    SampleReader reader(set.files());
    Array<std::int64_t> chosen;
    for (std::int64_t run = 0; run < runs; ++run) {
      const std::int64_t first = run * all_runs / runs * run_rows;
      set.add_rows(first, std::min(run_rows, set.size() - first), chosen);
      if ((run + 1) % runs_at_once != 0 && run + 1 < runs) continue;
      reader.choose(chosen);
      read(reader, columns);
      rows += chosen.size();
      chosen.resize(0);
      crew.report_progress();
    }
    for (Values& column : values) std::ranges::sort(column);
  }

  void read(SampleReader& reader, std::span<const int> columns) {
    Array<double> numbers;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (columns[c] < 0) {
        Window window;
        reader.read(window);
        values[c].insert(values[c].end(), window.labels.begin(), window.labels.end());
        continue;
      }
      reader.read_dense(columns[c], numbers);
      std::ranges::copy_if(numbers, std::back_inserter(values[c]),
                           [](double x) { return !std::isnan(x); });
    }
  }

  std::vector<Values> values;  ///< ascending
  std::int64_t rows = 0;
};

/// A value that fills many bins, as 0 often does, counts as one, and leaves the rest to the others.
void fit_knots(const Values& sorted, DenseColumn& column) {
  constexpr int gaps = 128;
  Values distinct, counts;
  for (const double value : sorted) {
    if (distinct.empty() || value != distinct.back())
      distinct.push_back(value), counts.push_back(0);
    ++counts.back();
  }
  const auto size = static_cast<double>(sorted.size());
  double bin = size / gaps;
  for (double last = 0; bin != last && bin > 1;) {
    double capped = 0;
    for (const double count : counts) capped += std::min(count, bin);
    last = std::exchange(bin, std::floor(capped / gaps));
  }
  double below = 0, since_knot = 0;
  for (std::size_t i = 0; i < distinct.size(); below += counts[i++]) {
    since_knot += counts[i];
    if (i > 0 && i + 1 < distinct.size() && since_knot < bin) continue;
    column.knots.push_back(distinct[i]);
    column.ranks.push_back((below + counts[i] / 2) / size);
    since_knot = 0;
  }
}

void fit_target(const Values& sorted, TaskSpec& task) {
  if (sorted.empty()) return;
  const auto size = static_cast<double>(sorted.size());
  task.mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / size;
  double squares = 0;
  for (const double value : sorted) squares += (value - task.mean) * (value - task.mean);
  if (!std::isfinite(squares))
    throw InputError("task {}: its targets are too large to be squared", in_quotes(task.name));
  task.deviation = sorted.front() < sorted.back() ? std::sqrt(squares / size) : 1;
  if (task.type != TaskType::regression) return;

  if (task.loss == RegressionLoss::poisson && task.mean <= 0) task.mean = 1;
  if (task.loss == RegressionLoss::huber) {
    const auto quartile = [&](std::size_t i) { return sorted[(sorted.size() - 1) * i / 4]; };
    constexpr double normal_range = 1.349;  // between the quartiles, in deviations
    task.mean = quartile(2);
    if (quartile(3) > quartile(1)) task.deviation = (quartile(3) - quartile(1)) / normal_range;
  }
}

}  // namespace

void fit_on_survey(Crew& crew, const SampleSet& set, std::span<const int> columns,
                   std::span<const int> tasks, Schema& schema) {
  if (columns.empty() && tasks.empty()) return;
  const auto visit_fitted = [&](auto visit) {
    for (const int d : columns) {
      DenseColumn& column = schema.dense[d];
      visit(column.missing), visit(column.knots), visit(column.ranks);
    }
    for (const int t : tasks) visit(schema.tasks[t].mean), visit(schema.tasks[t].deviation);
  };
  const std::vector<Bytes> fitted = crew.from_leader([&] {
    std::vector<int> places(columns.begin(), columns.end());
    for (const int t : tasks) places.push_back(schema.tasks[t].column);
    const Survey survey(crew, set, places);
    auto values = survey.values.begin();
    for (const int d : columns) {
      schema.dense[d].missing = 1 - 1.0 * std::ssize(*values) / survey.rows;
      fit_knots(*values++, schema.dense[d]);
    }
    for (const int t : tasks) fit_target(*values++, schema.tasks[t]);
    std::vector<Bytes> fields;
    visit_fitted([&](const auto& field) { fields.push_back(serialize(field)); });
    return fields;
  });
  auto next = fitted.begin();
  visit_fitted([&]<class T>(T& field) { field = deserialize<T>(*next++); });
}

}  // namespace sparsedist
