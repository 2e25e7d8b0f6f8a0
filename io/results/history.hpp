#pragma once

// The columns that results.h5 and model.h5 share. `for_each_column` describes those that
// every file has, and eval_rows.hpp the others.

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "io/results/eval_rows.hpp"
#include "lib/spec/plan.hpp"

namespace sparsedist {

class Model;

struct StepRows {
  std::vector<double> loss, seconds;
  std::vector<std::int64_t> samples;
};

struct EventRow {
  double time = 0;
  std::int64_t step = 0, rank = 0;
  std::string name, table, fields;

  auto members() { return std::tie(time, step, rank, name, table, fields); }
};

struct EventRows {
  std::vector<double> time;
  std::vector<std::int64_t> step, rank;
  std::vector<std::string> name, table, fields;

  void add(const EventRow& row);
};

/// One row a shard.
struct PlanRows {
  std::vector<std::string> table, sharding;
  std::vector<std::int64_t> rank, first_row, rows, first_column, columns, block_rows, bytes;

  static PlanRows of(const Model& model);
  ShardingPlan to_plan() const;
};

/// A run so far, across restarts, and its latest layout.
struct History {
  StepRows steps;
  EvalRows evals;
  EventRows events;
  PlanRows plan;
};

/// Calls `visit(path, column)`, for a History that may be const.
template <class AnyHistory, class Visit>
void for_each_column(AnyHistory& history, Visit&& visit) {
  visit("/steps/loss", history.steps.loss);
  visit("/steps/samples", history.steps.samples);
  visit("/steps/seconds", history.steps.seconds);
  for_each_common_column(history.evals, visit);
  visit("/events/time", history.events.time);
  visit("/events/step", history.events.step);
  visit("/events/rank", history.events.rank);
  visit("/events/name", history.events.name);
  visit("/events/table", history.events.table);
  visit("/events/fields", history.events.fields);
  visit("/plan/table", history.plan.table);
  visit("/plan/sharding", history.plan.sharding);
  visit("/plan/rank", history.plan.rank);
  visit("/plan/first_row", history.plan.first_row);
  visit("/plan/rows", history.plan.rows);
  visit("/plan/first_column", history.plan.first_column);
  visit("/plan/columns", history.plan.columns);
  visit("/plan/block_rows", history.plan.block_rows);
  visit("/plan/bytes", history.plan.bytes);
}

}  // namespace sparsedist
