#pragma once

#include <cstdint>
#include <optional>

#include "lib/spec/schema.hpp"

namespace sparsedist {

/// A schema's statistics, as the columns of a model file. An optional one may be absent.
struct FittedRows {
  template <class T>
  using Optional = std::optional<std::vector<T>>;

  static FittedRows of(const Schema& schema);
  Schema to_schema(const std::string& file_name) const;

  std::vector<std::string> name, transform;
  std::vector<double> mean, deviation;
  Optional<std::int64_t> element, knot_count;
  Optional<double> missing, knots, ranks;
  Optional<std::string> task_name, task_type, task_loss;
  Optional<double> task_mean, task_deviation;
};

template <class Rows, class Visit>
void for_each_statistic(Rows& rows, Visit&& visit) {
  visit("/data/dense/name", rows.name);
  visit("/data/dense/transform", rows.transform);
  visit("/data/dense/mean", rows.mean);
  visit("/data/dense/deviation", rows.deviation);
  visit("/data/dense/element", rows.element);
  visit("/data/dense/missing", rows.missing);
  visit("/data/dense/knot_count", rows.knot_count);
  visit("/data/dense/knots", rows.knots);
  visit("/data/dense/ranks", rows.ranks);
  visit("/data/tasks/name", rows.task_name);
  visit("/data/tasks/type", rows.task_type);
  visit("/data/tasks/loss", rows.task_loss);
  visit("/data/tasks/mean", rows.task_mean);
  visit("/data/tasks/deviation", rows.task_deviation);
}

}  // namespace sparsedist
