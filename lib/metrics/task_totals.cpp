#include "lib/metrics/task_totals.hpp"

#include <algorithm>

#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

double metric_value(Metric metric, const MetricSums& sums, double auc, double gauc) {
  // An output that is NaN has no place in a ranking either.
  if (!(sums.weight > 0) || std::isnan(sums.loss)) return NAN;
  const double loss = sums.loss / sums.weight, rate = sums.observed / sums.weight;
  switch (metric) {
    case Metric::auc:
      return auc;
    case Metric::gauc:
      return gauc;
    case Metric::ne:  // NaN with one class
      return loss / (-rate * std::log(rate) - (1 - rate) * std::log1p(-rate));
    case Metric::rmse:
      return std::sqrt(sums.squared_error / sums.weight);
    case Metric::mae:
      return sums.absolute_error / sums.weight;
    case Metric::calibration:  // a ratio means nothing where targets cancel
      return sums.observed > 0 && sums.negative_targets == 0 ? sums.predicted / sums.observed : NAN;
    case Metric::accuracy:
      return sums.correct / sums.weight;
    default:
      return loss;
  }
}

}  // namespace

MetricSums MetricSums::of(const TaskSpec& task, const float* outputs, double target,
                          double weight) {
  MetricSums sums{.samples = 1, .weight = weight};
  if (weight == 0) return sums;
  const TaskLoss rule(task);
  const auto output = [&](int c) { return outputs[c]; };
  sums.loss = weight * rule.loss(output, rule.normaliser(output), target);
  if (task.type == TaskType::multiclass) {
    const auto likeliest = std::max_element(outputs, outputs + rule.width()) - outputs;
    sums.correct = likeliest == static_cast<int>(target) ? weight : 0;
    return sums;
  }
  const double prediction = rule.prediction(outputs[0], 0), error = prediction - target;
  sums.negative_targets = target < 0;
  sums.predicted = weight * prediction;
  sums.observed = weight * target;
  sums.squared_error = weight * error * error;
  sums.absolute_error = weight * std::fabs(error);
  sums.correct = (outputs[0] > 0) == (target > 0.5) ? weight : 0;
  return sums;
}

MetricSums MetricSums::operator+(const MetricSums& other) const {
  return {samples + other.samples,
          negative_targets + other.negative_targets,
          weight + other.weight,
          loss + other.loss,
          predicted + other.predicted,
          observed + other.observed,
          squared_error + other.squared_error,
          absolute_error + other.absolute_error,
          correct + other.correct};
}

TaskTotals::TaskTotals(const TaskSpec& task, bool has_groups, bool has_curve)
    : rule_(task),
      metrics_(measures_of(task, has_groups)),
      has_auc_(std::ranges::count(metrics_, Metric::auc) > 0),
      has_gauc_(std::ranges::count(metrics_, Metric::gauc) > 0),
      has_curve_(has_curve && task.type != TaskType::multiclass) {}

void TaskTotals::add(std::uint32_t part, const MetricSums& sample, float score, double target,
                     std::optional<std::uint64_t> group) {
  if (part >= sums_.size()) sums_.resize(part + std::size_t{1});
  sums_[part] = sums_[part] + sample;
  if (sample.weight == 0) return;
  const ScoreBin bin = ScoreBin::of(part, score, target, sample.weight);
  if (has_auc_ || has_curve_) scores_.add(bin);
  if (has_gauc_ && group) groups_.add(*group, bin);
}

TaskTotals::Found TaskTotals::over_ranks(World& world, const AgreedParts& parts) && {
  const std::size_t count = parts.names.size();
  std::vector<MetricSums> sums(count);
  for (std::size_t own = 0; own < sums_.size(); ++own)
    sums[parts.of_own[own]] = sums[parts.of_own[own]] + sums_[own];
  sums = all_reduce_each(world, std::move(sums), std::plus());

  Found found;
  std::vector<double> aucs(count), gaucs(count);
  if (has_auc_ || has_curve_) scores_.spread(world, parts.of_own);
  if (has_auc_) aucs = scores_.aucs(world, count);
  if (has_curve_) found.curve = scores_.curve(world, rule_);
  scores_ = ScoreHistogram();  // the next exchange needs the memory
  if (has_gauc_) gaucs = std::move(groups_).gaucs(world, parts.of_own, count);

  for (std::size_t part = 0; part < count; ++part) {
    found.weight += sums[part].weight;
    Figures& figures = found.parts.emplace_back(Figures{sums[part].samples});
    for (const Measure measure : metrics_)
      figures.values[measure] = metric_value(measure.metric, sums[part], aucs[part], gaucs[part]);
  }
  return found;
}

}  // namespace sparsedist
