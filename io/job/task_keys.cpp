#include <fmt/format.h>

#include <set>

#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

Yaml read_negatives(const Given& given, RetrievalSpec& spec) {
  if (given.value.kind != Yaml::Kind::null) {
    const char* choices = "in_batch, a number of draws, a list of both, or all";
    const int usual_draws = std::exchange(spec.draws, 0);
    const auto items =
        given.value.kind == Yaml::Kind::list ? given.value.items : std::vector{given.value};
    for (const Yaml& item : items) {
      if (item.text == "all" && items.size() == 1) {
        spec.all = true;
      } else if ((item.text == "in_batch" || item.text == "both") && !spec.in_batch) {
        spec.in_batch = true;
        if (item.text == "both") spec.draws = usual_draws;
      } else if (item.text.find_first_of("0123456789") <= 1 && spec.draws == 0) {
        decode(Given{item, given.key, {1, 1 << 24}}, spec.draws);
      } else {
        given.refuse(choices);
      }
    }
    if (items.empty()) given.refuse(choices);
  }
  if (spec.all) return encode(std::string("all"));
  Yaml as_run{.kind = Yaml::Kind::list};
  if (spec.in_batch) as_run.items.push_back(encode(std::string("in_batch")));
  if (spec.draws > 0) as_run.items.push_back(encode(spec.draws));
  return as_run.items.size() == 1 ? as_run.items[0] : as_run;
}

void retrieval_keys(Section& section, RetrievalSpec& spec) {
  section.custom("negatives", [&](const Given& given) { return read_negatives(given, spec); });
  section.key("temperature", spec.temperature, {1e-3, 1e3});
  section.key("log_q", spec.log_q);
  section.optional("every_place", spec.every_place);
}

void one_task(Section& section, TargetSpec& target) {
  TaskSpec& task = target.task;
  section.key("type", task.type);
  if (task.type == TaskType::retrieval) {
    target.rule.column.clear();  // it can only be the item's
    section.optional("column", target.rule.column);
  } else {
    section.key("column", target.rule.column);
  }
  section.key("weight", task.weight, {.high = 1e6});
  const std::string otherwise = fmt::format("with type: {}", name_of(task.type));
  section.only_if(task.type == TaskType::binary, otherwise,
                  [&] { label_rule_keys(section, target.rule); });
  section.only_if(task.type == TaskType::regression, otherwise,
                  [&] { section.key("loss", task.loss); });
  section.only_if(task.type == TaskType::retrieval, otherwise,
                  [&] { retrieval_keys(section, task.retrieval); });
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
  const bool retrieves = !spec.targets.empty() && spec.targets[0].task.type == TaskType::retrieval;
  RetrievalSpec unused;
  RetrievalSpec& ranking = retrieves ? spec.targets[0].task.retrieval : unused;
  root.only_if(retrieves || root.has("metrics"), "", [&] {
    root.section("metrics", [&](Section& metrics) {
      metrics.only_if(!retrieves, "with a retrieval task",
                      [&] { metrics.optional("group_by", spec.group_by); });
      metrics.optional("segments", spec.segments);
      metrics.only_if(retrieves, "without a retrieval task", [&] {
        std::vector<int>& cutoffs = ranking.cutoffs;
        metrics.key("k", cutoffs, {1, 10'000});
        const std::size_t distinct = std::set(cutoffs.begin(), cutoffs.end()).size();
        metrics.require("k", distinct == cutoffs.size() && distinct >= 1 && distinct <= 20,
                        "must list 1 to 20 numbers, each once");
        metrics.key("keep_seen", ranking.keeps_seen);
      });
    });
  });
}

}  // namespace sparsedist
