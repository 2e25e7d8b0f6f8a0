#include "io/job/job.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/job/keys.hpp"
#include "lib/metrics/criterion.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

void train_keys(Section& train, TrainSpec& spec) {
  train.required("batch", spec.batch, {1, 1 << 30});
  train.key("epochs", spec.epochs, {1, 1e9});
  train.key("steps", spec.steps);
  train.key("seed", spec.seed);
  train.key("precision", spec.precision);
  train.optional("init_from", spec.init_from);
  train.optional("init_partly", spec.init_partly);
  train.optional("best_by", spec.best_by);
  train.optional("refit", spec.refit);
  train.optional("eval_every", spec.eval_every, from_one);
  train.optional("eval_samples", spec.eval_samples, from_one);
  train.optional("patience", spec.patience, from_one);
  train.key("time_limit", spec.time_limit);
  train.key("timeout", spec.timeout, {.high = 1e9, .excludes_low = true});
}

void check_missing_columns(Section& root, const DataSpec& data) {
  for (const auto& [column, spellings] : data.missing) {
    const bool is_read = column == all_others || column == data.label.column ||
                         column == data.weight || column == data.time || column == data.group_by ||
                         column == data.user || column == data.item ||
                         std::ranges::count(data.segments, column) > 0 ||
                         std::ranges::count(data.targets, column,
                                            [](auto& target) { return target.rule.column; }) > 0 ||
                         std::ranges::count(data.dense, column, &DenseColumn::name) > 0 ||
                         std::ranges::count(data.features, column, &FeatureSpec::source) > 0;
    if (!is_read)
      root.warn(
          "data",
          fmt::format("data.missing.{} has no effect, since the job reads no such column", column));
  }
}

void check_best_by(Section& train, const Job& job) {
  const std::vector<TaskSpec> tasks = declared_schema(job.data).tasks;
  const bool has_groups = !job.data.group_by.empty();
  if (Criterion::find(job.train.best_by, tasks, has_groups)) return;
  const bool needs_groups = Criterion::find(job.train.best_by, tasks, true).has_value();
  train.require("best_by", false,
                fmt::format("is '{}', {}; the job's metrics are {}", job.train.best_by,
                            needs_groups ? "which needs metrics.group_by" : "which no task has",
                            fmt::join(Criterion::choices(tasks, has_groups), ", ")));
}

void input_keys(Section& root, Job& job) {
  task_keys(root, job.data);
  root.section("data", [&](Section& data) { data_keys(data, job.data); });
  root.section("optimizer", [&](Section& section) { optimizer_keys(section, job.optimizers); });
  table_keys(root, job);
  metric_keys(root, job.data);
  check_missing_columns(root, job.data);
}

void job_keys(Section& root, Job& job) {
  input_keys(root, job);
  root.optional("plan", job.plan);
  root.only_if(root.has("storage"), "", [&] {
    root.section("storage",
                 [&](Section& storage) { storage.optional("folder", job.storage_folder); });
  });
  root.section("model", [&](Section& model) { model_keys(model, job.model); });
  check_retrieval(root, job);
  root.section("train", [&](Section& train) {
    train_keys(train, job.train);
    check_best_by(train, job);
    job.optimizers.batch = job.train.batch;
  });
  root.section("pipeline", [&](Section& pipeline) { pipeline_keys(pipeline, job.pipeline); });
  root.section("checkpoint", [&](Section& checkpoint) {
    checkpoint.key("every", job.checkpoint.every);
    checkpoint.key("at_end", job.checkpoint.at_end);
  });
  root.section("events", [&](Section& events) { events.key("sinks", job.sinks); });
}

Job read_job(Yaml tree, const std::filesystem::path& folder, Overrides settings,
             bool only_inputs = false) {
  if (tree.is_scalar() || tree.kind == Yaml::Kind::list) settings = {};  // refused below
  for (const std::string& setting : settings) apply_setting(tree, setting);
  if (tree.kind == Yaml::Kind::null) throw InputError("{}: the job is empty", tree.place);
  if (only_inputs) {
    std::erase_if(tree.items, [](const Yaml& item) {
      return item.key != "tasks" && item.key != "data" && item.key != "embedding" &&
             item.key != "tables";
    });
  }
  Job job;
  const ModelType type = only_inputs ? ModelType::custom : imply_by_model(tree);
  job.data.model_reads_times = type == ModelType::hstu || type == ModelType::custom;
  JobReading reading{.folder = folder};
  job.as_run = Section::read(reading, tree, "", "", [&](Section& root) {
    (only_inputs ? input_keys : job_keys)(root, job);
  });
  if (!reading.refusal.empty()) throw InputError("{}", reading.refusal);
  if (!only_inputs) check_training_schedule(job.pipeline.schedule);
  job.warnings = std::move(reading.warnings);
  job.known_keys = std::move(reading.known_keys);
  return job;
}

/// Removes each table's keys that only repeat `embedding`.
void drop_repeated_defaults(Yaml& tree) {
  const Yaml* defaults = tree.find("embedding");
  Yaml* tables = tree.find("tables");
  if (!defaults || !tables) return;
  for (Yaml& table : tables->items) {
    std::erase_if(table.items, [&](const Yaml& item) {
      const Yaml* inherited = defaults->find(item.key);
      return inherited && item.is_scalar() && inherited->text == item.text;
    });
  }
}

/// A job of the first release has no `data.normalize`. Spells out how that release read its data.
bool upgrade_first_release(Yaml& tree) {
  const Yaml* data = tree.find("data");
  if (!data || data->find("normalize")) return false;
  const Yaml* label = data->find("label");
  if (label && label->find("positive")) apply_setting(tree, "data.label.negative='*'");
  apply_setting(tree, "data.normalize=false");
  return true;
}

std::filesystem::path folder_of(const std::filesystem::path& file) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path());
}

}  // namespace

Job parse_job(std::string_view text, const std::string& source, const std::filesystem::path& folder,
              Overrides settings) {
  return read_job(parse_yaml(text, source), folder, settings);
}

Job load_job(const std::filesystem::path& file, Overrides settings) {
  Yaml tree = load_yaml(file, "job");
  return read_job(std::move(tree), folder_of(file), settings);
}

Job load_inputs(const std::filesystem::path& file, Overrides settings) {
  Yaml tree = load_yaml(file, "job");
  return read_job(std::move(tree), folder_of(file), settings, true);
}

Job parse_stored_job(std::string_view text, const std::filesystem::path& file, Overrides settings) {
  Yaml tree = parse_yaml(text, file.string() + ":/job");
  drop_repeated_defaults(tree);
  const bool is_of_first_release = upgrade_first_release(tree);
  const Yaml* format = tree.find("data") ? tree.find("data")->find("format") : nullptr;
  // That release did not store how a data set's ids had been read.
  const bool has_id_kinds =
      !is_of_first_release || !format ||
      !has_ready_ids(from_name<DataFormat>(format->text).value_or(DataFormat::csv));
  Job job = read_job(std::move(tree), folder_of(file), settings);
  job.data.follows_model = has_id_kinds;
  return job;
}

void set_item_columns(Job& job, const std::vector<std::string>& columns) {
  if (!job.data.retrieval() || job.data.of_item) return;
  job.data.of_item = columns;
  job.as_run.find("data")->find("events")->items.emplace_back(encode(columns)).key = "of_item";
}

void set_id_reading(Job& job, std::span<const IdKind> kinds, bool normalizes) {
  const auto record = [](Yaml& key, const Yaml& value) { key.text = value.text; };
  for (std::size_t f = 0; f < kinds.size(); ++f) {
    FeatureSpec& feature = job.data.features[f];
    record(*job.as_run.find("tables")->find(feature.table)->find("ids"),
           encode(feature.ids = kinds[f]));
  }
  record(*job.as_run.find("data")->find("normalize"), encode(job.data.normalize = normalizes));
}

}  // namespace sparsedist
