#include "apps/cli/init_training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/job/scalars.hpp"

namespace sparsedist {
namespace {

/// Past this, a holdout is a share too small to be missed, and a second run is dear.
constexpr double most_refitted_rows = 5e6;

double nearest_power_of_two(double x, double low, double high) {
  return std::exp2(std::round(std::log2(std::clamp(x, low, high))));
}

double holdout_share(double rows) {
  return rows < 2e4 ? 0.2 : rows < most_refitted_rows ? 0.1 : 0.02;
}

bool has_tables(const Findings& found) {
  return std::ranges::any_of(found.roles, &ColumnRole::rows);
}

}  // namespace

void suggest_holdout(const Findings& found, JobDraft& data) {
  data.add("holdout", fmt::format("{}", holdout_share(found.profile.all_rows)),
           "the share of rows kept for evaluation");
  const auto time = std::ranges::find_if(found.roles, &ColumnRole::is_time);
  if (time == found.roles.end()) return;
  const std::string& column = found.profile.columns[time - found.roles.begin()].name;
  data.add("holdout_by", "time", "the latest, since a random share would flatter the model");
  data.add("events", fmt::format("{{time: {}}}", to_yaml(encode(column), true)));
}

void suggest_embedding(const Findings&, JobDraft& job) {
  job.add("embedding", "{dim: 16, rows: 1024, scale: 0.1}");
}

double rounded_penalty(double penalty) { return nearest_power_of_two(penalty, 0.5, 64); }

void suggest_training(const Findings& found, JobDraft& job) {
  const double rows = found.profile.all_rows;
  JobDraft& model = job.add("model");
  model.add("type", found.targets.size() > 1 ? "mmoe" : "pnn");
  model.add("top", found.targets.size() > 1 ? "[64, 1]" : "[128, 64, 1]");
  model.add("wide", "true", "a linear model beside it, for what is rare");
  model.add("bins", "32", "so that a number can act through any curve");
  model.add("dropout", "0.1");

  JobDraft& optimizer = job.add("optimizer");
  optimizer.add("dense", "{type: adam, lr: 0.002}");
  if (has_tables(found)) {
    optimizer.add("tables", "{type: rowwise_adagrad, lr: 0.1, damping: 5, l2: 0.2}");
    optimizer.add("wide", "{lr: 0.15, damping: 0, l2: 0.6}");
  }
  optimizer.add("decay", "{share: 0.7}");

  JobDraft& train = job.add("train");
  train.add("batch", fmt::format("{}", nearest_power_of_two(rows / 250, 32, 1024)));
  train.add("epochs", "8");
  if (rows < most_refitted_rows)
    train.add("refit", "true", "then train for the best length again, on all rows");
}

}  // namespace sparsedist
