#include <fmt/format.h>

#include <algorithm>

#include "io/data/read/libsvm_source.hpp"
#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

constexpr int criteo_tables = 26;

/// A table as a job describes it: its shape, and how its columns are read.
struct TableKeys {
  TableSpec table;
  FeatureSpec feature;
};

/// A count that is 0 until the table or `embedding` gives it.
template <class T>
void count_key(Section& section, const std::string& name, T& field, Bounds bounds) {
  if (field > 0) return section.key(name, field, bounds);
  section.optional(name, field, bounds);
}

/// Left out of the job as run unless it is set.
void flag_key(Section& section, const std::string& name, bool& field) {
  if (field) return section.key(name, field);
  section.optional(name, field);
}

void prune_key(Section& table, std::optional<PruneSpec>& field) {
  table.optional_section("prune", field, [](Section& section, PruneSpec& spec) {
    count_key(section, "keep_rows", spec.keep_rows, {.low = 2});
    count_key(section, "every", spec.every, from_one);
    section.require("keep_rows", spec.keep_rows > 0, "is missing");
    section.require("every", spec.every > 0, "is missing");
  });
}

/// A default from `embedding` passes over the tables that it would not shrink.
void table_prune_key(Section& section, TableSpec& table) {
  if (!section.has("prune") && table.physical_rows() >= table.rows) table.prune.reset();
  prune_key(section, table.prune);
  section.require("prune", table.physical_rows() <= table.rows,
                  fmt::format("has keep_rows {}, more than the table's {} rows",
                              table.physical_rows(), table.rows));
  section.require("prune", !table.prune || table.sharding != Sharding::data_parallel,
                  "needs a sharding other than data_parallel");
}

/// `true`, `false`, or a map.
void collision_free_key(Section& table, std::optional<CollisionFreeSpec>& field) {
  table.custom("collision_free", [&](const Given& given) {
    bool is_wanted = field.has_value() || given.value.kind == Yaml::Kind::map;
    if (given.value.kind == Yaml::Kind::list) given.refuse("true, false or a map");
    if (given.value.is_scalar()) decode(given, is_wanted);
    CollisionFreeSpec spec = field.value_or(CollisionFreeSpec{});
    const Yaml keys = given.value.is_scalar() ? Yaml{.place = given.value.place} : given.value;
    const char* parent = given.key.starts_with("tables.") ? "tables.NAME" : "embedding";
    const Yaml as_run = table.nested(keys, given.key, fmt::format("{}.collision_free", parent),
                                     [&](Section& inner) {
                                       inner.key("min_count", spec.min_count, {1, 255});
                                       inner.key("evict", spec.evict);
                                       inner.key("every", spec.every, {1, 1e7});
                                     });
    field = is_wanted ? std::optional(spec) : std::nullopt;
    return is_wanted ? as_run : given.value.is_scalar() ? encode(false) : Yaml{};
  });
}

void tail_key(Section& table, std::optional<TailSpec>& field) {
  table.optional_section("tail", field, [](Section& section, TailSpec& spec) {
    count_key(section, "rows", spec.rows, {1, 0x1p31});
    count_key(section, "dim", spec.dim, {1, 0x1p16});
    section.require("rows", spec.rows > 0, "is missing");
    section.require("dim", spec.dim > 0, "is missing");
  });
}

/// A default from `embedding` passes over the tables in which every id has a row.
void index_keys(Section& section, TableSpec& table) {
  if (table.collision_free && !section.has("prune")) table.prune.reset();
  table_prune_key(section, table);
  section.require("prune", !table.prune || !table.collision_free,
                  "cannot stand beside collision_free, which evicts by itself");
  section.require("sharding", !table.collision_free || table.sharding != Sharding::data_parallel,
                  "cannot be data_parallel, since the table is collision-free");
  if (!table.has_partitions() && !section.has("tail")) table.tail.reset();
  tail_key(section, table.tail);
  section.require("tail", !table.tail || table.has_partitions(),
                  "needs prune or collision_free, without which every id has a row");
  section.require("tail", !table.tail || table.tail->dim <= table.dim,
                  fmt::format("is wider than the table, whose dim is {}", table.dim));
}

/// Left out of the job as run while it has its first value.
template <class Choice>
void choice_key(Section& section, const std::string& name, Choice& field) {
  if (field != Choice{}) return section.key(name, field);
  section.optional(name, field);
}

/// The keys that `embedding` gives defaults for.
void shared_table_keys(Section& section, DataFormat format, TableKeys& keys) {
  count_key(section, "rows", keys.table.rows, {1, 0x1p40});
  count_key(section, "dim", keys.table.dim, {1, 0x1p16});
  section.key("ids", keys.feature.ids);
  section.key("split", keys.feature.split);
  if (keys.feature.ignore.empty()) {
    section.optional("ignore", keys.feature.ignore);
  } else {
    section.key("ignore", keys.feature.ignore);
  }
  flag_key(section, "weighted", keys.feature.is_weighted);
  flag_key(section, "frozen", keys.table.is_frozen);
  section.key("scale", keys.table.scale, {.high = 1e6});
  section.key("pooling", keys.table.pooling);
  section.key("sharding", keys.table.sharding);
  collision_free_key(section, keys.table.collision_free);
  choice_key(section, "precision", keys.table.precision);
  choice_key(section, "store", keys.table.store);
  count_key(section, "cache_rows", keys.table.cache_rows, {1, 0x1p40});
  section.only_if(format == DataFormat::synthetic, "unless data.format is synthetic", [&] {
    section.key("ids_per_sample", keys.feature.ids_per_sample, {1, 10'000});
  });
}

void own_optimizer_keys(Section& section, const Optimizers& all, TableSpec& table) {
  if (section.has("optimizer")) table.optimizer = all.tables;
  section.optional_section("optimizer", table.optimizer, one_optimizer);
  table.wide_optimizer = all.wide;
  std::optional<double> penalty;
  section.key("penalty", penalty, {.high = 1e6});
  if (!penalty) return;
  table.optimizer = table.optimizer.value_or(all.tables);
  table.optimizer->l2 *= *penalty;
  if (table.wide_optimizer) table.wide_optimizer->l2 *= *penalty;
}

void one_table(Section& section, const std::string& name, TableKeys keys, Job& job) {
  std::vector<std::string> columns = {name};
  section.key("columns", columns);
  shared_table_keys(section, job.data.format, keys);
  section.require("rows", keys.table.rows > 0, "is missing, here or under embedding");
  section.require("dim", keys.table.dim > 0, "is missing, here or under embedding");
  section.require("columns", std::set(columns.begin(), columns.end()).size() == columns.size(),
                  "names a column twice");
  index_keys(section, keys.table);
  own_optimizer_keys(section, job.optimizers, keys.table);
  std::filesystem::path init;
  section.optional("init", init);
  keys.table.init = init;

  keys.table.name = keys.feature.table = name;
  keys.table.ids_per_sample = keys.feature.ids_per_sample;
  const bool takes_any_id = keys.table.collision_free && job.data.format != DataFormat::synthetic;
  keys.feature.rows = takes_any_id ? INT64_MAX : keys.table.rows;
  job.tables.push_back(keys.table);
  for (const std::string& column : columns) {
    job.data.features.emplace_back(keys.feature).column = column;
  }
}

/// The preset tables in their order, as the job adjusts them, and then the job's own.
std::vector<Yaml> with_presets(std::vector<Yaml> entries, const std::string& place) {
  Yaml tables;
  for (int i = 1; i <= criteo_tables; ++i) {
    tables.items.push_back({.key = fmt::format("C{}", i), .place = place});
  }
  std::vector<Yaml> others;
  for (Yaml& entry : entries) {
    Yaml* preset = tables.find(entry.key);
    (preset ? *preset : others.emplace_back()) = std::move(entry);
  }
  tables.items.insert(tables.items.end(), others.begin(), others.end());
  return tables.items;
}

}  // namespace

std::vector<Yaml> named_entries(const Given& given) {
  if (given.value.is_scalar()) given.refuse("a map of names");
  if (given.value.kind != Yaml::Kind::list) return given.value.items;
  std::vector<Yaml> entries;
  std::set<std::string> seen;
  for (const Yaml& item : given.value.items) {
    if (item.text.empty() || !seen.insert(item.text).second) given.refuse("a map of names");
    entries.push_back({.key = item.text, .place = item.place});
  }
  return entries;
}

void table_keys(Section& root, Job& job) {
  const DataFormat format = job.data.format;
  TableKeys defaults;
  if (format == DataFormat::criteo) defaults.feature.ids = IdKind::hex;
  if (format == DataFormat::npy || format == DataFormat::libsvm)
    defaults.feature.ids = IdKind::modulo;
  defaults.feature.is_weighted = format == DataFormat::libsvm;
  root.section("embedding", [&](Section& section) {
    shared_table_keys(section, format, defaults);
    prune_key(section, defaults.table.prune);
    tail_key(section, defaults.table.tail);
  });

  root.custom("tables", [&](const Given& given) {
    std::vector<Yaml> entries = named_entries(given);
    if (has_criteo_columns(format)) entries = with_presets(entries, root.place("embedding"));
    if (format == DataFormat::libsvm && given.value.kind == Yaml::Kind::null) {
      for (const std::string& column : preset_libsvm_columns(job.data))
        entries.push_back({.key = column, .place = root.place("embedding")});
    }
    Yaml as_run{.kind = Yaml::Kind::map};
    for (const Yaml& entry : entries) {
      as_run.items.push_back(
          root.nested(entry, "tables." + entry.key, "tables.NAME",
                      [&](Section& section) { one_table(section, entry.key, defaults, job); }));
    }
    attach_histories(root, job.data, as_run);
    return as_run;
  });
  root.require("tables", !job.tables.empty() || !job.data.dense.empty(),
               "is missing: name at least one table, or some columns under data.dense");
}

}  // namespace sparsedist
