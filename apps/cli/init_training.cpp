#include "apps/cli/init_training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace sparsedist {
namespace {

/// Past this, a holdout is a share too small to be missed, and a second run is dear.
constexpr double most_refitted_rows = 5e6;
constexpr double many_ids = 1000;

double holdout_share(double rows) {
  return rows < 2e4 ? 0.2 : rows < most_refitted_rows ? 0.1 : 0.02;
}

double all_ids(const Findings& found) {
  double ids = 0;
  for (const ColumnRole& role : found.roles) ids += role.ids;
  return ids;
}

/// Whether there are ids enough for a model to learn the rows by heart.
bool has_many_ids(const Findings& found) {
  constexpr double stifling_penalty = 48;
  double free_ids = 0;
  for (const ColumnRole& role : found.roles)
    free_ids += role.penalty < stifling_penalty ? role.ids : 0;
  return all_ids(found) > many_ids || free_ids > found.profile.all_rows / 60;
}

/// Many, but each seen so often that it needs little holding back.
bool has_familiar_ids(const Findings& found) {
  return all_ids(found) > many_ids && found.profile.all_rows > 25 * all_ids(found);
}

bool is_small_and_dense(const Findings& found) {
  return !has_many_ids(found) && found.profile.all_rows < 1e5;
}

void suggest_model(const Findings& found, JobDraft& model) {
  const bool has_tasks = found.targets.size() > 1;
  if (found.item >= 0) {
    model.add("type", "din", "the row's item decides how much each earlier one counts");
  } else if (has_tasks) {
    model.add("type", "mmoe", "each task blends shared experts in its own way");
  } else {
    model.add("type", "pnn", "layers over the numbers, the ids' vectors and their products");
  }
  model.add("top", has_tasks && found.item < 0 ? "[64, 1]" : "[128, 64, 1]");
  model.add("wide", "true", "averaged with a linear model, which does better on what is rare");
  if (is_small_and_dense(found)) model.add("copies", "3", "cheap on so few rows, and steadier");
  if (std::ranges::any_of(found.roles, &ColumnRole::is_dense))
    model.add("bins", has_many_ids(found) ? "32" : "64", "so a number can act through any curve");
  model.add("dropout", has_many_ids(found) && !has_familiar_ids(found) ? "0.3" : "0.15");
}

void suggest_optimizers(const Findings& found, JobDraft& optimizer) {
  optimizer.add("dense", "{type: adam, lr: 0.0015}");
  if (std::ranges::any_of(found.roles, &ColumnRole::rows)) {
    optimizer.add("tables", fmt::format("{{type: rowwise_adagrad, lr: 0.2, {}}}",
                                        has_familiar_ids(found) ? "damping: 1, l2: 0.5"
                                                                : "damping: 3, l2: 0.7"));
    optimizer.add("wide", fmt::format("{{lr: 0.2, damping: 0, l2: {}}}",
                                      is_small_and_dense(found) ? 0.3 : 0.4));
  }
  optimizer.add("decay", "{share: 0.7}", "the rates fall to nothing over the end of the run");
}

void suggest_length(const Findings& found, JobDraft& train) {
  const double rows = found.profile.all_rows;
  const double batch =
      nearest_power_of_two(std::max(std::min(rows / 250, 1024.0), rows / 2e4), 32, 8192);
  double epochs = has_many_ids(found) ? 5 : is_small_and_dense(found) ? 12 : 8;
  epochs = std::clamp(std::ceil(500 * batch / rows), epochs, 30.0);
  epochs = std::clamp(std::round(2e7 / rows), 1.0, epochs);
  train.add("batch", fmt::format("{}", batch));
  train.add("epochs", fmt::format("{}", epochs), "the one that does best on the holdout counts");
  if (rows < most_refitted_rows)
    train.add("refit", "true", "then train for that long again, on all rows");
}

}  // namespace

double nearest_power_of_two(double x, double low, double high) {
  return std::exp2(std::round(std::log2(std::clamp(x, low, high))));
}

void suggest_holdout(const Findings& found, JobDraft& data) {
  data.add("holdout", fmt::format("{}", holdout_share(found.profile.all_rows)),
           "the share of rows kept for evaluation");
  if (found.time >= 0)
    data.add("holdout_by", "time", "the latest, since a random share would flatter the model");
}

void suggest_embedding(const Findings& found, JobDraft& job) {
  const bool is_wide = has_many_ids(found) && found.profile.all_rows < most_refitted_rows;
  job.add("embedding", fmt::format("{{dim: {}, rows: 1024, scale: 0.1}}", is_wide ? 32 : 16));
}

double rounded_penalty(double penalty) { return nearest_power_of_two(penalty, 0.5, 64); }

void suggest_training(const Findings& found, JobDraft& job) {
  suggest_model(found, job.add("model"));
  suggest_optimizers(found, job.add("optimizer"));
  suggest_length(found, job.add("train"));
}

}  // namespace sparsedist
