#include "io/job/changes.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

// Keys that may change, each with all that lies beneath it. Any other key may not.
const std::set<std::string> free_on_resume = {"data.train",
                                              "data.eval",
                                              "data.cache",
                                              "data.max_bad_rows",
                                              "data.delimiter",
                                              "data.quoting",
                                              "data.decimal",
                                              "data.encoding",
                                              "data.columns",
                                              "data.skip_rows",
                                              "data.missing",
                                              "data.label.negative",
                                              "data.join",
                                              "metrics",
                                              "tables.NAME.init",
                                              "tables.NAME.optimizer.lr",
                                              "embedding",
                                              "tables.NAME.sharding",
                                              "tables.NAME.store",
                                              "tables.NAME.cache_rows",
                                              "tables.NAME.collision_free.min_count",
                                              "tables.NAME.collision_free.evict",
                                              "tables.NAME.collision_free.every",
                                              "storage",
                                              "optimizer.dense.lr",
                                              "optimizer.tables.lr",
                                              "optimizer.wide.lr",
                                              "model.calibration",
                                              "optimizer.warmup_steps",
                                              "optimizer.decay",
                                              "train.best_by",
                                              "train.refit",
                                              "train.init_partly",
                                              "train.epochs",
                                              "train.steps",
                                              "train.precision",
                                              "train.eval_every",
                                              "train.eval_samples",
                                              "train.patience",
                                              "train.time_limit",
                                              "train.timeout",
                                              "pipeline",
                                              "checkpoint",
                                              "events",
                                              "plan"};

const std::set<std::string> free_for_same_model = {"data.format",
                                                   "data.synthetic",
                                                   "data.train",
                                                   "data.eval",
                                                   "data.label",
                                                   "data.weight",
                                                   "data.join",
                                                   "data.events.user",
                                                   "data.events.item",
                                                   "data.events.time",
                                                   "metrics",
                                                   "tasks.NAME.column",
                                                   "tasks.NAME.weight",
                                                   "tasks.NAME.at_least",
                                                   "tasks.NAME.positive",
                                                   "tasks.NAME.negative",
                                                   "data.holdout",
                                                   "data.holdout_by",
                                                   "data.shuffle",
                                                   "data.cache",
                                                   "data.delimiter",
                                                   "data.quoting",
                                                   "data.decimal",
                                                   "data.encoding",
                                                   "data.columns",
                                                   "data.skip_rows",
                                                   "data.missing",
                                                   "data.max_bad_rows",
                                                   "embedding",
                                                   "tables.NAME.columns",
                                                   "tables.NAME.split",
                                                   "tables.NAME.ignore",
                                                   "tables.NAME.optimizer",
                                                   "tables.NAME.penalty",
                                                   "tables.NAME.scale",
                                                   "tables.NAME.frozen",
                                                   "tables.NAME.init",
                                                   "tables.NAME.prune.every",
                                                   "tables.NAME.sharding",
                                                   "tables.NAME.store",
                                                   "tables.NAME.cache_rows",
                                                   "tables.NAME.collision_free.min_count",
                                                   "tables.NAME.collision_free.evict",
                                                   "tables.NAME.collision_free.every",
                                                   "storage",
                                                   "tables.NAME.ids_per_sample",
                                                   "model.dropout",
                                                   "model.calibration",
                                                   "optimizer",
                                                   "train",
                                                   "pipeline",
                                                   "checkpoint",
                                                   "plan",
                                                   "events"};

/// Besides those. They shape training, so a stored model must keep its own.
const std::set<std::string> free_for_new_run = {"tasks.NAME.negatives", "tasks.NAME.temperature",
                                                "tasks.NAME.log_q"};

const std::set<std::string> optional_keys = {"tables.NAME.frozen", "tables.NAME.weighted",
                                             "tables.NAME.collision_free", "tables.NAME.precision"};

struct Comparison {
  std::set<std::string> free_keys;
  const std::string& stored_name;
  const char* consequence;

  [[noreturn]] void refuse(const std::string& place, const std::string& key, const Yaml* now,
                           const Yaml* then) const {
    const auto shown = [](const Yaml* value) { return value ? to_yaml(*value, true) : "unset"; };
    throw InputError("{}: {} is {:.200}, but {:.200} in {}; {}", place, key, shown(now),
                     shown(then), stored_name, consequence);
  }

  /// Whether a key that may be left out says no more than that would.
  static bool is_usual(const Yaml* value) {
    return !value || value->text == "false" || value->text == "fp32";
  }

  static bool has_grown(const Yaml& table, const Yaml& stored) {
    return !is_usual(table.find("collision_free")) &&
           std::stoll(table.find("rows")->text) > std::stoll(stored.find("rows")->text);
  }

  static Yaml keys_of(const Yaml& map) {
    Yaml list{.kind = Yaml::Kind::list};
    for (const Yaml& item : map.items) list.items.push_back(encode(item.key));
    return list;
  }

  void compare(const Yaml* now, const Yaml* then, const std::string& key,
               const std::string& pattern, std::string place) const {
    if (free_keys.contains(pattern)) return;
    if (pattern == "tasks.NAME.classes" && !now) return;  // the stored ones hold
    if (now && !now->place.empty()) place = now->place;
    if (optional_keys.contains(pattern) && is_usual(now) && is_usual(then)) return;
    const Yaml no_keys{.kind = Yaml::Kind::map};
    if (pattern == "data.events") now = now ? now : &no_keys, then = then ? then : &no_keys;
    if (!now || !then) refuse(place, key, now, then);
    if (now->kind != Yaml::Kind::map || then->kind != Yaml::Kind::map) {
      if (to_yaml(*now, true) != to_yaml(*then, true)) refuse(place, key, now, then);
      return;
    }
    // The order of these decides where their values enter the model.
    const bool has_named_entries = key == "tables" || key == "tasks";
    if (has_named_entries || key == "data.dense" || key == "model.graph") {
      const Yaml names_now = keys_of(*now);
      const Yaml names_then = keys_of(*then);
      compare(&names_now, &names_then, key, pattern, place);
    }
    const auto descend = [&](const std::string& name, const Yaml* a, const Yaml* b) {
      if (pattern == "tables.NAME" && name == "rows" && has_grown(*now, *then)) return;
      const std::string dot = key.empty() ? "" : ".";
      compare(a, b, key + dot + name, pattern + dot + (has_named_entries ? "NAME" : name), place);
    };
    for (const Yaml& item : now->items) descend(item.key, &item, then->find(item.key));
    for (const Yaml& item : then->items) {
      if (!now->find(item.key)) descend(item.key, nullptr, &item);
    }
  }
};

/// A data set holds no text, so how text would be read is open.
std::set<std::string> with_ready_ids(std::set<std::string> keys, const Job& stored) {
  if (has_ready_ids(stored.data.format)) keys.insert({"tables.NAME.ids", "data.normalize"});
  return keys;
}

void compare_models(const Job& job, const Job& stored, const std::string& stored_name,
                    const char* consequence, std::set<std::string> also_free = {}) {
  also_free.merge(with_ready_ids(free_for_same_model, stored));
  const Comparison comparison{also_free, stored_name, consequence};
  comparison.compare(&job.as_run, &stored.as_run, "", "", "");
  const Yaml& data = *job.as_run.find("data");
  if (job.data.model_reads_times && !job.data.histories.empty() &&
      job.data.time.empty() != stored.data.time.empty()) {
    comparison.refuse(data.place, "data.events.time", data.find("events")->find("time"),
                      stored.as_run.find("data")->find("events")->find("time"));
  }
  if (job.data.has_label == stored.data.has_label) return;
  comparison.refuse(data.place, "data.label", data.find("label"),
                    stored.as_run.find("data")->find("label"));
}

/// All that decides which number an id's text becomes. Nothing if a graph derives the table's ids.
std::optional<std::pair<IdKind, bool>> id_reading(const DataSpec& data, const std::string& table) {
  const auto feature = std::ranges::find(data.features, table, &FeatureSpec::table);
  if (feature == data.features.end()) return std::nullopt;
  return std::pair(feature->ids == IdKind::index ? IdKind::modulo : feature->ids,
                   feature->ids == IdKind::hash && data.normalize);
}

}  // namespace

void follow_reading(Job& job, const Job& stored) {
  DataSpec& data = job.data;
  Yaml& keys = *job.as_run.find("data");
  const Yaml& stored_keys = *stored.as_run.find("data");
  if (data.missing.empty() && !stored.data.missing.empty() && job.data.format != DataFormat::npy &&
      !has_ready_ids(data.format)) {
    data.missing = stored.data.missing;
    keys.items.push_back(*stored_keys.find("missing"));
  }
  const LabelSpec& label = stored.data.label;
  if (data.label.negative.empty() && !label.negative.empty() &&
      data.label.positive == label.positive) {
    data.label.negative = label.negative;
    keys.find("label")->items.push_back(*stored_keys.find("label")->find("negative"));
  }

  std::vector<IdKind> kinds = id_kinds(data);
  for (std::size_t f = 0; f < kinds.size(); ++f) {
    const auto then =
        std::ranges::find(stored.data.features, data.features[f].table, &FeatureSpec::table);
    const bool is_open = has_ready_ids(data.format) ||
                         (has_ready_ids(stored.data.format) && kinds[f] == IdKind::hash);
    if (is_open && then != stored.data.features.end()) kinds[f] = then->ids;
  }
  set_id_reading(job, kinds, data.normalize && stored.data.normalize);
  data.follows_model = stored.data.follows_model;
}

void check_resumable(const Job& job, const Job& stored, const std::string& stored_name) {
  Comparison{with_ready_ids(free_on_resume, stored), stored_name, "--resume cannot change it"}
      .compare(&job.as_run, &stored.as_run, "", "", "");
}

void check_same_model(const Job& job, const Job& stored, const std::string& stored_name) {
  compare_models(job, stored, stored_name, "that makes it another model");
}

void check_init_from(const Job& job, const Job& stored, const std::string& stored_name) {
  if (job.train.init_partly) return;
  compare_models(job, stored, stored_name,
                 "that makes it another model, from which train.init_partly takes what matches",
                 free_for_new_run);
}

bool reads_alike(const Job& job, const Job& stored, const std::string& table) {
  // One that the model adds, such as NAME.linear, reads as the table NAME does.
  const bool is_listed = std::ranges::count(job.tables, table, &TableSpec::name) > 0;
  const std::string name = is_listed ? table : table.substr(0, table.rfind('.'));
  const auto now = std::ranges::find(job.tables, name, &TableSpec::name);
  const auto then = std::ranges::find(stored.tables, name, &TableSpec::name);
  if (now == job.tables.end() || then == stored.tables.end()) return false;
  const auto kind = [](const TableSpec& one) {
    return std::tuple(one.prune.has_value(), one.collision_free.has_value(), one.tail.has_value());
  };
  if (kind(*now) != kind(*then)) return false;
  if (now->collision_free ? now->rows < then->rows : now->rows != then->rows) return false;
  const bool is_open = stored.data.format == DataFormat::synthetic || !stored.data.follows_model;
  return is_open || id_reading(job.data, name) == id_reading(stored.data, name);
}

}  // namespace sparsedist
