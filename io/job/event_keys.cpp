// The keys of a log of events, and what a retrieval task or a type of model means for them.

#include <fmt/format.h>

#include <algorithm>

#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

constexpr int usual_history = 50, usual_sequence = 200, longest_history = 100'000;

/// Null unless the key has a value.
Yaml* filled(Yaml* map, const char* key) {
  Yaml* found = map ? map->find(key) : nullptr;
  return found && found->kind != Yaml::Kind::null ? found : nullptr;
}

/// Makes it a map, unless it is something else, which reading the job will refuse.
Yaml& map_under(Yaml& parent, const std::string& key) {
  Yaml* found = parent.find(key);
  if (!found) found = &parent.items.emplace_back(Yaml{.key = key, .place = parent.place});
  if (found->kind == Yaml::Kind::null) found->kind = Yaml::Kind::map;
  return *found;
}

void imply_key(Yaml& map, const char* key, Yaml value) {
  if (map.kind != Yaml::Kind::map || filled(&map, key)) return;
  value.key = key;
  value.place = map.place;
  map_under(map, key) = std::move(value);
}

/// A sequence model's histories have one length, and one of them is the items'.
void imply_sequence(Yaml& data, const std::string& item) {
  Yaml& histories = map_under(data, "history");
  if (histories.kind != Yaml::Kind::map) return;
  Yaml length = encode(usual_sequence);
  bool has_items = false;
  for (Yaml& history : histories.items) {
    const Yaml* of = filled(&history, "of");
    has_items |= !of || is_same_column(of->text, item);
    if (const Yaml* given = filled(&history, "length")) length = *given;
  }
  if (!has_items) map_under(histories, item + "_history");
  for (Yaml& history : histories.items)
    imply_key(map_under(histories, history.key), "length", length);
}

void one_history(Section& section, const DataSpec& spec, HistorySpec& history) {
  section.key("of", history.of);
  section.require("of", !history.of.empty(), "is missing, and so is data.events.item");
  section.require("of", history.of != history.name,
                  "is the history's own name; a history is a new column, so name it otherwise");
  section.key("length", history.length, {1, longest_history});
  section.require("of", history.name != spec.user && history.name != spec.item,
                  "belongs to a history that is named like a column of data.events");
}

void check_sequences(Section& root, const DataSpec& spec) {
  root.require("data", spec.weight.empty(),
               "has a weight, but a sequence model trains on many events in one sample");
  const auto has_items = [&](const FeatureSpec& feature) {
    return feature.is_history() && is_same_column(feature.history.of, spec.item);
  };
  root.require("data", std::ranges::any_of(spec.features, has_items),
               "needs a history of the item for a sequence model");
  for (const HistorySpec& history : spec.histories) {
    root.require("data", history.length == spec.histories[0].length,
                 fmt::format("has histories of the lengths {} and {}; a sequence model needs one",
                             spec.histories[0].length, history.length));
  }
}

}  // namespace

void event_keys(Section& events, DataSpec& spec) {
  events.optional("user", spec.user);
  events.optional("item", spec.item);
  events.optional("time", spec.time);
  events.require("item", spec.item.empty() || !is_same_column(spec.item, spec.user),
                 "is the user's column too");
  events.only_if(spec.retrieval(), "without a retrieval task",
                 [&] { events.key("of_item", spec.of_item); });
}

void history_key(Section& data, DataSpec& spec) {
  data.custom("history", [&](const Given& given) {
    Yaml as_run;
    for (const Yaml& entry : named_entries(given)) {
      if (entry.kind == Yaml::Kind::null && entry.from_command_line) continue;
      HistorySpec& history =
          spec.histories.emplace_back(HistorySpec{entry.key, spec.item, usual_history});
      as_run.kind = Yaml::Kind::map;
      as_run.items.push_back(
          data.nested(entry, given.key + '.' + entry.key, "data.history.NAME",
                      [&](Section& section) { one_history(section, spec, history); }));
    }
    return as_run;
  });
  data.require("history", spec.histories.empty() || !spec.user.empty(),
               "needs a column in data.events.user");
  data.require("events", !spec.retrieval() || (!spec.user.empty() && !spec.item.empty()),
               "must name the user's and the item's columns for a retrieval task");
}

ModelType imply_by_model(Yaml& job) {
  const Yaml* name = filled(filled(&job, "model"), "type");
  const ModelType type = from_name<ModelType>(name ? name->text : "").value_or(ModelSpec().type);
  if (!retrieves(type) || !filled(&job, "data")) return type;
  const Yaml* given = filled(filled(job.find("data"), "events"), "item");
  const std::string item = given ? given->text : "item";
  if (given && reads_sequences(type)) imply_sequence(*job.find("data"), item);
  if (!filled(&job, "tasks") && !filled(job.find("data"), "label"))
    imply_key(map_under(map_under(job, "tasks"), item), "type", encode(TaskType::retrieval));
  return type;
}

void attach_histories(Section& root, DataSpec& spec, Yaml& tables) {
  std::vector<FeatureSpec>& features = spec.features;
  for (const auto& [name, of, length] : spec.histories) {
    root.require("data", std::ranges::count(spec.histories, of, &HistorySpec::name) == 0,
                 fmt::format("has a history of the history '{}'", of));
    if (std::ranges::count(features, name, &FeatureSpec::column) == 0) {
      const auto reader = std::ranges::find_if(
          features, [&column = of](auto& other) { return is_same_column(other.column, column); });
      root.require(
          "tables", reader != features.end(),
          fmt::format("has none that reads the history '{}', or its column '{}'", name, of));
      if (reader == features.end()) continue;
      FeatureSpec added = *reader;
      added.column = name;
      tables.find(added.table)->find("columns")->items.push_back(encode(name));
      const auto is_later = [&](auto& other) { return other.table != added.table; };
      features.insert(std::find_if(reader, features.end(), is_later), added);
    }
    for (FeatureSpec& feature : features) {
      if (feature.column == name) feature.history = {of, length};
    }
  }
}

void check_retrieval(Section& root, Job& job) {
  DataSpec& spec = job.data;
  if (!spec.retrieval()) return;
  root.require("tasks", spec.targets.size() == 1,
               "has a retrieval task, which must be the only one");
  auto& [task, rule] = spec.targets[0];
  root.require("tasks", rule.column.empty() || is_same_column(rule.column, spec.item),
               fmt::format("retrieves '{}', but data.events.item is '{}'", rule.column, spec.item));
  for (const std::string& column : spec.of_item.value_or(std::vector<std::string>())) {
    const auto is_it = [&](const std::string& name) { return is_same_column(name, column); };
    const bool is_input = std::ranges::any_of(spec.dense, is_it, &DenseColumn::name) ||
                          std::ranges::any_of(spec.features, is_it, &FeatureSpec::column);
    root.require("data",
                 is_input && !is_it(spec.user) &&
                     std::ranges::none_of(spec.histories, is_it, &HistorySpec::name),
                 fmt::format("has '{}' in events.of_item, which lists columns of data.dense and of "
                             "the tables, but no history and not the user",
                             column));
  }
  task.retrieval.every_place |= reads_sequences(job.model.type);
  if (task.retrieval.every_place) check_sequences(root, spec);
}

}  // namespace sparsedist
