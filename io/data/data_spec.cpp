#include "io/data/data_spec.hpp"

#include <algorithm>

#include "io/data/text.hpp"

namespace sparsedist {

bool is_same_column(const std::string& one, const std::string& other) {
  return one == other || (!one.empty() && !other.empty() && name_key(one) == name_key(other));
}

const RetrievalSpec* DataSpec::retrieval() const {
  for (const TargetSpec& target : targets) {
    if (target.task.type == TaskType::retrieval) return &target.task.retrieval;
  }
  return nullptr;
}

bool DataSpec::is_of_item(const std::string& column) const {
  const auto is_it = [&](const std::string& name) { return is_same_column(name, column); };
  return retrieval() && (is_it(item) || (of_item && std::ranges::any_of(*of_item, is_it)));
}

Schema declared_schema(const DataSpec& spec) {
  Schema schema{.dense = spec.dense};
  for (DenseColumn& column : schema.dense) column.is_of_item = spec.is_of_item(column.name);
  int bags = static_cast<int>(spec.features.size());
  for (const FeatureSpec& read : spec.features) {
    const bool has_side = spec.retrieval() && !read.is_history();
    schema.features.push_back({.table = read.table,
                               .column = read.column,
                               .weights = read.is_weighted ? bags++ : -1,
                               .is_of_item = has_side && spec.is_of_item(read.column),
                               .is_user_id = has_side && is_same_column(read.column, spec.user),
                               .history = read.history});
  }
  for (Feature& feature : schema.features) {
    if (!feature.is_history()) continue;
    feature.history.counts = bags++;
    if (spec.model_reads_times && !spec.time.empty()) feature.history.times = bags++;
  }
  if (!spec.has_label) schema.tasks.clear();
  for (int column = static_cast<int>(spec.dense.size()); const TargetSpec& target : spec.targets) {
    TaskSpec& task = schema.tasks.emplace_back(target.task);
    if (task.type != TaskType::retrieval) {
      task.column = column++;
      continue;
    }
    task.retrieval.targets = bags++;
    task.retrieval.seen = bags++;
    task.retrieval.relevant = bags++;
  }
  return schema;
}

}  // namespace sparsedist
