#include "io/model/fitted_rows.hpp"

#include <span>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

template <class T>
std::vector<T>& made(FittedRows::Optional<T>& column) {
  return column ? *column : column.emplace();
}

template <class Enum>
Enum stored_choice(const std::string& name) {
  if (const auto choice = from_name<Enum>(name)) return *choice;
  throw std::out_of_range(fmt::format("'{}' is unknown", name));
}

}  // namespace

FittedRows FittedRows::of(const Schema& schema) {
  FittedRows rows;
  for (const DenseColumn& column : schema.dense) {
    rows.name.push_back(column.name);
    rows.transform.emplace_back(name_of(column.transform));
    rows.mean.push_back(column.mean);
    rows.deviation.push_back(column.deviation);
    made(rows.element).push_back(column.element);
    made(rows.missing).push_back(column.missing);
    made(rows.knot_count).push_back(std::ssize(column.knots));
    std::ranges::copy(column.knots, std::back_inserter(made(rows.knots)));
    std::ranges::copy(column.ranks, std::back_inserter(made(rows.ranks)));
  }
  for (const TaskSpec& task : schema.tasks) {
    made(rows.task_name).push_back(task.name);
    made(rows.task_type).emplace_back(name_of(task.type));
    made(rows.task_loss).emplace_back(name_of(task.loss));
    made(rows.task_mean).push_back(task.mean);
    made(rows.task_deviation).push_back(task.deviation);
  }
  return rows;
}

Schema FittedRows::to_schema(const std::string& file_name) const try {
  Schema schema{.tasks = {}};
  for (std::size_t i = 0, knot = 0; i < name.size(); ++i) {
    DenseColumn& column = schema.dense.emplace_back(DenseColumn{
        name[i], stored_choice<DenseTransform>(transform.at(i)), mean.at(i), deviation.at(i)});
    if (!element) continue;
    column.element = static_cast<int>(element->at(i));
    column.missing = missing.value().at(i);
    for (const std::size_t end = knot + knot_count.value().at(i); knot < end; ++knot) {
      column.knots.push_back(knots.value().at(knot));
      column.ranks.push_back(ranks.value().at(knot));
    }
  }
  for (std::size_t t = 0; task_name && t < task_name->size(); ++t) {
    schema.tasks.push_back({.name = task_name->at(t),
                            .type = stored_choice<TaskType>(task_type.value().at(t)),
                            .loss = stored_choice<RegressionLoss>(task_loss.value().at(t)),
                            .mean = task_mean.value().at(t),
                            .deviation = task_deviation.value().at(t)});
  }
  return schema;
} catch (const std::exception& error) {
  throw InputError("{}: its statistics under /data are damaged: {}", file_name, error.what());
}

}  // namespace sparsedist
