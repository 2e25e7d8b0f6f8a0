#include "io/data/classes.hpp"

#include <algorithm>
#include <cmath>

#include "io/data/read/number_text.hpp"
#include "io/data/read/targets.hpp"
#include "io/data/review.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

void sort_classes(std::vector<std::string>& classes) {
  std::ranges::sort(classes, naturally_before);
  const auto value = [](const std::string& name) { return to_number(name).value_or(NAN); };
  if (std::ranges::none_of(classes, [&](auto& name) { return std::isnan(value(name)); }))
    std::ranges::stable_sort(classes, {}, value);
}

std::set<std::string> spellings_of(const TaskSpec& task) {
  std::set<std::string> spellings;
  for (const std::string& name : task.classes) {
    if (spellings.insert(class_spelling(name)).second) continue;
    throw InputError("tasks.{}.classes lists {} in two spellings", task.name, in_quotes(name));
  }
  return spellings;
}

}  // namespace

void settle_classes(std::span<const Prepared> train, std::vector<TargetSpec>& targets) {
  for (std::size_t t = 0; t < targets.size(); ++t) {
    TaskSpec& task = targets[t].task;
    if (task.type != TaskType::multiclass || !task.classes.empty()) continue;
    LabelCounts seen;
    for (const Prepared& file : train) seen.add(file.report.target_values[t]);
    for (const auto& [name, count] : seen.counts) task.classes.push_back(name);
    check_class_count(targets[t], seen, list_inputs(train));
    if (task.classes.size() == 1) {
      throw InputError("{}: column {}: task {} has only the class {}", list_inputs(train),
                       in_quotes(targets[t].rule.column), in_quotes(task.name),
                       in_quotes(task.classes[0]));
    }
    sort_classes(task.classes);
  }
}

bool has_unknown_class(const Report& report, std::span<const TargetSpec> targets) {
  for (std::size_t t = 0; t < targets.size(); ++t) {
    if (targets[t].task.type != TaskType::multiclass) continue;
    const std::set<std::string> known = spellings_of(targets[t].task);
    for (const auto& [name, count] : report.target_values[t].counts) {
      if (!known.contains(name)) return true;
    }
  }
  return false;
}

}  // namespace sparsedist
