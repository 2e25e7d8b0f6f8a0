#include "apps/run/job_plan.hpp"

#include <algorithm>

#include "io/job/plan_file.hpp"
#include "lib/models/models.hpp"
#include "lib/planner/stores.hpp"

namespace sparsedist {

Graph trace_job(const Job& job, const Data& data) {
  std::vector<TableSpec> tables = job.tables;
  std::size_t feature = 0;
  for (TableSpec& table : tables) {
    double sum = 0;
    int columns = 0;
    const auto& features = data.schema.features;
    for (; feature < features.size() && features[feature].table == table.name; ++columns) {
      sum += data.mean_bag_sizes[feature++];
    }
    if (columns > 0) table.ids_per_sample = sum / columns;
  }
  return trace_model(job.model, data.schema, tables);
}

Workload workload_of(const Job& job, Graph& graph, const std::optional<Optimizers>& optimizers,
                     const Cluster& cluster, std::optional<Precision> precision) {
  Workload work{graph,
                {job.train.batch, precision.value_or(job.train.precision), optimizers,
                 optimizers ? job.pipeline.schedule : evaluation_schedule()}};
  choose_stores(work, cluster);
  for (std::size_t t = 0; TableSpec & table : graph.tables) {
    const TableSpec& chosen = work.tables[t++].spec;
    table.store = chosen.store;
    table.cache_rows = chosen.cache_rows;
    table.least_cache_rows = chosen.least_cache_rows;
  }
  return work;
}

void check_job(const Job& job, const Cluster& cluster) {
  // Only the data can tell how many classes and ramps a graph must fit, and which columns are
  // the items'.
  const auto has_ramps = [](const NodeSpec& node) {
    return node.keys.contains("op") && std::ranges::count(node.keys.at("op"), "ramps") > 0;
  };
  const auto lacks_classes = [](const TargetSpec& target) {
    return target.task.type == TaskType::multiclass && target.task.classes.empty();
  };
  if (job.model.type == ModelType::custom &&
      (declared_schema(job.data).retrieval() || std::ranges::any_of(job.model.graph, has_ramps) ||
       std::ranges::any_of(job.data.targets, lacks_classes)))
    return;

  std::vector<TableSpec> tables = job.tables;
  for (TableSpec& table : tables) table.ids_per_sample = 0.01;  // the data can only need more
  Graph graph = trace_model(job.model, declared_schema(job.data), tables);
  plan_for(job, workload_of(job, graph, job.optimizers, cluster), cluster);
}

ShardingPlan plan_for(const Job& job, const Workload& work, const Cluster& cluster) {
  if (job.plan.empty() || !work.is_training()) return plan_sharding(work, cluster);
  return read_plan(job.plan, work, cluster);
}

}  // namespace sparsedist
