#include <fmt/format.h>

#include <set>

#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

void one_task(Section& section, TargetSpec& target) {
  TaskSpec& task = target.task;
  section.key("column", target.rule.column);
  section.key("type", task.type);
  section.key("weight", task.weight, {.high = 1e6});
  const std::string otherwise = fmt::format("with type: {}", name_of(task.type));
  section.only_if(task.type == TaskType::binary, otherwise,
                  [&] { label_rule_keys(section, target.rule); });
  section.only_if(task.type == TaskType::regression, otherwise,
                  [&] { section.key("loss", task.loss); });
  section.only_if(task.type == TaskType::multiclass, otherwise, [&] {
    section.optional("classes", task.classes);
    const std::size_t distinct = std::set(task.classes.begin(), task.classes.end()).size();
    section.require("classes",
                    distinct == task.classes.size() && distinct != 1 && distinct <= most_classes,
                    fmt::format("must list 2 to {} values, each once", most_classes));
  });
}

}  // namespace

void label_rule_keys(Section& section, LabelSpec& spec) {
  section.key("at_least", spec.at_least, any_number);
  section.optional("positive", spec.positive);
  section.require("positive", !spec.at_least || spec.positive.empty(), "excludes at_least");
  section.optional("negative", spec.negative);
  section.require("negative", spec.negative.empty() || !spec.positive.empty(), "needs positive");
}

void task_keys(Section& root, DataSpec& spec) {
  root.custom("tasks", [&](const Given& given) {
    Yaml as_run;
    for (const Yaml& entry : named_entries(given)) {
      TargetSpec& target = spec.targets.emplace_back(TargetSpec{{entry.key}, {entry.key}});
      as_run.kind = Yaml::Kind::map;
      as_run.items.push_back(root.nested(entry, "tasks." + entry.key, "tasks.NAME",
                                         [&](Section& section) { one_task(section, target); }));
    }
    return as_run;
  });
  root.require("tasks", spec.targets.size() <= most_tasks,
               fmt::format("has more entries than the limit of {}", most_tasks));
}

void metric_keys(Section& root, DataSpec& spec) {
  root.only_if(root.has("metrics"), "", [&] {
    root.section("metrics", [&](Section& metrics) {
      metrics.optional("group_by", spec.group_by);
      metrics.optional("segments", spec.segments);
    });
  });
}

}  // namespace sparsedist
