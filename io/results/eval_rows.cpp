#include "io/results/eval_rows.hpp"

#include <cmath>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

void visit_figures(const std::string& group, FigureRows& rows, const ColumnVisit& visit) {
  visit(group + "samples", &rows.samples);
  for (auto& [measure, column] : rows.metrics) visit(group + measure.name(), &column);
}

/// Gives it an empty column for each that the group has.
void find_figures(const h5::File& file, const std::string& group, FigureRows& rows) {
  if (!file.has(group)) return;
  for (const std::string& name : file.children(group)) {
    if (const auto measure = Measure::named(name)) rows.metrics[*measure].clear();
  }
}

void visit_tasks(EvalRows& rows, const ColumnVisit& visit) {
  for (std::size_t t = 0; t < rows.tasks.size(); ++t)
    visit_figures("/tasks/" + h5::escape(rows.task_names[t]) + '/', rows.tasks[t], visit);
}

void visit_curves(CurveRows& rows, const ColumnVisit& visit) {
  visit("/curves/step", &rows.step);
  visit("/curves/task", &rows.task);
  visit("/curves/weight", &rows.weight);
  visit("/curves/predicted", &rows.predicted);
  visit("/curves/observed", &rows.observed);
}

void visit_segments(SegmentRows& rows, const ColumnVisit& visit) {
  visit("/segments/step", &rows.step);
  visit("/segments/task", &rows.task);
  visit("/segments/column", &rows.column);
  visit("/segments/value", &rows.value);
  visit_figures("/segments/", rows.figures, visit);
}

std::size_t length_of(AnyColumn column) {
  return std::visit([](const auto* values) { return values->size(); }, column);
}

/// Drops the rows whose `steps` are not kept from each column that it is given.
ColumnVisit keeping_steps(const std::vector<std::int64_t>& steps,
                          const std::function<bool(std::int64_t)>& is_kept) {
  return [steps, is_kept](const std::string&, AnyColumn column) {
    const auto filter = [&](auto* values) {
      auto all = std::exchange(*values, {});
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (is_kept(steps[i])) values->push_back(std::move(all[i]));
      }
    };
    std::visit(filter, column);
  };
}

void keep_details(EvalRows& rows, const std::function<bool(std::int64_t)>& is_kept) {
  visit_curves(rows.curves, keeping_steps(rows.curves.step, is_kept));
  visit_segments(rows.segments, keeping_steps(rows.segments.step, is_kept));
}

/// A model file pads a column of text to its longest value, with zeros.
std::string storable_value(std::string text) {
  constexpr std::size_t longest = 200;
  std::ranges::replace(text, '\0', '?');
  if (text.size() <= longest) return text;
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // within a character
  return text.substr(0, end) + "...";
}

void add_details(EvalRows& rows, std::int64_t step, const TaskEvaluation& task) {
  for (const CurvePoint& point : task.curve) {
    rows.curves.step.push_back(step);
    rows.curves.task.push_back(task.name);
    rows.curves.weight.push_back(point.weight);
    rows.curves.predicted.push_back(point.predicted);
    rows.curves.observed.push_back(point.observed);
  }
  for (const SegmentFigures& segment : task.segments) {
    rows.segments.step.push_back(step);
    rows.segments.task.push_back(task.name);
    rows.segments.column.push_back(segment.column);
    rows.segments.value.push_back(storable_value(segment.value));
    rows.segments.figures.add(segment.figures);
  }
}

double badness_at(const EvalRows& rows, const Criterion& criterion, std::size_t row) {
  if (!criterion.task) return criterion.badness(rows.loss[row]);
  const std::size_t t =
      std::ranges::find(rows.task_names, *criterion.task) - rows.task_names.begin();
  if (t == rows.tasks.size()) return INFINITY;
  const auto column = rows.tasks[t].metrics.find(criterion.measure);
  return column == rows.tasks[t].metrics.end() ? INFINITY : criterion.badness(column->second[row]);
}

void adopt_as_one_task(EvalRows& rows) {
  rows.loss = rows.logloss;
  if (rows.step.empty()) return;
  rows.task_names = {TaskSpec{}.name};
  rows.tasks = {FigureRows{rows.samples}};
  rows.tasks[0].metrics = {{Metric::auc, rows.auc},
                           {Metric::logloss, rows.logloss},
                           {Metric::loss, rows.logloss},
                           {Metric::ne, rows.ne},
                           {Metric::calibration, rows.calibration}};
}

}  // namespace

void FigureRows::add(const Figures& figures) {
  for (const auto& [measure, value] : figures.values) metrics[measure].resize(samples.size(), NAN);
  for (auto& [measure, column] : metrics) column.push_back(figures[measure]);
  samples.push_back(figures.samples);
}

Figures FigureRows::at(std::size_t row) const {
  Figures figures{samples.at(row)};
  for (const auto& [measure, column] : metrics) figures.values[measure] = column.at(row);
  return figures;
}

void EvalRows::add(std::int64_t after_step, const Evaluation& evaluation) {
  const Figures first = evaluation.of_first_binary_task();
  step.push_back(after_step);
  samples.push_back(evaluation.samples);
  auc.push_back(first[Metric::auc]);
  logloss.push_back(first[Metric::logloss]);
  ne.push_back(first[Metric::ne]);
  calibration.push_back(first[Metric::calibration]);
  loss.push_back(evaluation.loss);
  task_names.resize(evaluation.tasks.size());
  tasks.resize(evaluation.tasks.size());
  for (std::size_t t = 0; t < tasks.size(); ++t) {
    task_names[t] = evaluation.tasks[t].name;
    tasks[t].add(evaluation.tasks[t].figures);
    add_details(*this, after_step, evaluation.tasks[t]);
  }
}

Evaluation EvalRows::at(std::size_t row) const {
  Evaluation evaluation{samples.at(row), loss.at(row)};
  for (std::size_t t = 0; t < tasks.size(); ++t)
    evaluation.tasks.push_back({.name = task_names[t], .figures = tasks[t].at(row)});
  return evaluation;
}

void EvalRows::drop_last() {
  const auto is_kept = [last = step.back()](std::int64_t other) { return other != last; };
  const ColumnVisit drop = keeping_steps(step, is_kept);
  for_each_common_column(*this, [&](const char* path, auto& column) { drop(path, &column); });
  drop("", &loss);
  visit_tasks(*this, drop);
  keep_details(*this, is_kept);
}

void EvalRows::keep_details_of(std::optional<std::int64_t> kept_step) {
  keep_details(*this, [&](std::int64_t one) { return one == kept_step || one == step.back(); });
}

std::int64_t EvalRows::since_best(const Criterion& criterion, std::int64_t first_step) const {
  const std::int64_t first = std::ranges::lower_bound(step, first_step) - step.begin();
  double least = INFINITY;
  std::int64_t since = 0;
  for (std::int64_t i = first; i < std::ssize(step); ++i) {
    const double badness = badness_at(*this, criterion, i);
    if (samples[i] != samples[first] || badness >= least) continue;
    least = badness;
    since = std::ssize(step) - 1 - i;
  }
  return since;
}

double EvalRows::least_badness(const Criterion& criterion, std::int64_t first_step,
                               std::int64_t over_samples) const {
  double least = INFINITY;
  for (std::size_t i = 0; i < step.size(); ++i) {
    if (step[i] >= first_step && samples[i] == over_samples)
      least = std::min(least, badness_at(*this, criterion, i));
  }
  return least;
}

void write_task_columns(const EvalRows& rows, const ColumnVisit& write) {
  const auto unless_empty = [&](const std::string& path, AnyColumn column) {
    if (length_of(column) > 0) write(path, column);
  };
  auto& visited = const_cast<EvalRows&>(rows);  // only read, and spares each list a second form
  write("/eval/loss", &visited.loss);
  unless_empty("/task_names", &visited.task_names);
  visit_tasks(visited, unless_empty);
  visit_curves(visited.curves, unless_empty);
  visit_segments(visited.segments, unless_empty);
}

void read_task_columns(const h5::File& file, EvalRows& rows, const ColumnVisit& read) {
  if (!file.has("/eval/loss")) return adopt_as_one_task(rows);
  const auto as_long_as = [&](const std::vector<std::int64_t>& steps) {
    return [&file, &read, &steps](const std::string& path, AnyColumn column) {
      if (!file.has(path)) return;
      read(path, column);
      if (length_of(column) == steps.size()) return;
      throw InputError("{}: {} has {} values for {} steps", file.file_name(), path,
                       length_of(column), steps.size());
    };
  };
  as_long_as(rows.step)("/eval/loss", &rows.loss);
  if (file.has("/task_names")) read("/task_names", &rows.task_names);
  rows.tasks.resize(rows.task_names.size());
  for (std::size_t t = 0; t < rows.tasks.size(); ++t)
    find_figures(file, "/tasks/" + h5::escape(rows.task_names[t]), rows.tasks[t]);
  find_figures(file, "/segments", rows.segments.figures);
  visit_tasks(rows, as_long_as(rows.step));
  visit_curves(rows.curves, as_long_as(rows.curves.step));
  visit_segments(rows.segments, as_long_as(rows.segments.step));
}

}  // namespace sparsedist
