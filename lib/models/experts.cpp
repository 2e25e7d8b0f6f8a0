// The models in which each task has its own blend of experts, and its own tower.

#include <fmt/format.h>

#include "lib/models/parts.hpp"

namespace sparsedist {
namespace {

std::vector<Value> experts_over(const std::string& name, Value x, int count,
                                const ModelSpec& spec) {
  std::vector<Value> all;
  all.reserve(count);
  for (int e = 0; e < count; ++e)
    all.push_back(hidden_layers(fmt::format("{}.{}", name, e), x, spec.experts.layers, spec));
  return all;
}

Value gated(const std::string& name, Value x, const std::vector<Value>& experts) {
  if (experts.size() == 1) return experts[0];
  return mix(experts, linear(name, x, static_cast<int>(experts.size())));
}

Value tower(const TaskSpec& task, Value x, const ModelSpec& spec) {
  const std::string name = "tasks." + task.name;
  return head(name, hidden_layers(name + ".tower", x, hidden_top(spec), spec), task);
}

}  // namespace

Outputs mmoe(Value x, const ModelSpec& spec) {
  const std::vector<Value> experts = experts_over("experts", x, spec.experts.shared, spec);
  Outputs outputs;
  for (const TaskSpec& task : x.tracer().schema().tasks)
    outputs.push_back(tower(task, gated("gates." + task.name, x, experts), spec));
  return outputs;
}

Outputs ple(Value x, const ModelSpec& spec) {
  const std::vector<TaskSpec>& tasks = x.tracer().schema().tasks;
  Outputs own(tasks.size(), x);
  for (int level = 0; level < spec.experts.levels; ++level) {
    const std::string prefix = fmt::format("levels.{}.", level);
    const std::vector<Value> shared = experts_over(prefix + "shared", x, spec.experts.shared, spec);
    std::vector<Value> all = shared;
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      std::vector<Value> experts =
          experts_over(prefix + "experts." + tasks[t].name, own[t], spec.experts.own, spec);
      all.insert(all.end(), experts.begin(), experts.end());
      experts.insert(experts.end(), shared.begin(), shared.end());
      own[t] = gated(prefix + "gates." + tasks[t].name, own[t], experts);
    }
    if (level + 1 < spec.experts.levels) x = gated(prefix + "gate", x, all);
  }
  for (std::size_t t = 0; t < tasks.size(); ++t) own[t] = tower(tasks[t], own[t], spec);
  return own;
}

}  // namespace sparsedist
