#include "apps/run/start.hpp"

#include <algorithm>

#include "apps/run/console.hpp"
#include "io/data/data_file.hpp"
#include "io/data/read/input.hpp"
#include "io/job/changes.hpp"

namespace sparsedist {
namespace {

/// A way of reading that every training file was given holds for new files too.
template <class T>
void inherit(std::vector<std::string>& settings, const char* key, const DataSpec& data,
             std::optional<T> InputSpec::*option) {
  const std::optional<T>& first = data.train.front().*option;
  const auto agrees = [&](const InputSpec& input) { return input.*option == first; };
  if (first && std::ranges::all_of(data.train, agrees)) {
    settings.push_back(fmt::format("data.{}={}", key, to_yaml(encode(first), true)));
  }
}

/// Gives the multiclass tasks that list no classes those of their namesakes, in the job as run too.
void take_classes(Job& job, std::span<const TaskSpec> known) {
  for (TargetSpec& target : job.data.targets) {
    TaskSpec& task = target.task;
    const auto same = std::ranges::find(known, task.name, &TaskSpec::name);
    if (task.type != TaskType::multiclass || !task.classes.empty() || same == known.end() ||
        same->classes.empty())
      continue;
    task.classes = same->classes;
    Yaml& keys = *job.as_run.find("tasks")->find(task.name);
    std::erase_if(keys.items, [](const Yaml& item) { return item.key == "classes"; });
    keys.items.emplace_back(encode(task.classes)).key = "classes";
  }
}

/// Synthetic data stands for a file with the columns `label`, I1, I2, ... and integer ids.
std::vector<std::string> in_place_of_synthetic(const std::string& paths, const Job& stored) {
  std::vector<std::string> settings{
      "data.train=" + paths,
      "data.dense=" + to_yaml(*stored.as_run.find("data")->find("dense"), true)};
  if (stored.data.has_label) settings.emplace_back("data.label.column=label");
  return settings;
}

/// By the files' names, where those tell, and otherwise as in training.
DataFormat format_of(std::span<const std::string> inputs, DataFormat trained_on) {
  const auto format_of_one = [&](const std::string& path) {
    const std::optional<DataFormat> named = format_named(path);
    if (named)
      return named == DataFormat::csv && trained_on == DataFormat::criteo ? trained_on : *named;
    const auto ends_in = [&](const char* ending) { return path.ends_with(ending); };
    const bool is_text =
        std::ranges::any_of(std::array{".txt", ".gz", ".zst", ".bz2", ".xz", ".zip"}, ends_in);
    const bool was_text = trained_on == DataFormat::criteo || trained_on == DataFormat::libsvm ||
                          trained_on == DataFormat::jsonl;
    return is_text && !was_text ? DataFormat::csv : trained_on;
  };
  const DataFormat first = format_of_one(inputs[0]);
  const auto agrees = [&](const std::string& path) { return format_of_one(path) == first; };
  const DataFormat format = std::ranges::all_of(inputs, agrees) ? first : trained_on;
  return format == DataFormat::synthetic ? DataFormat::csv : format;
}

/// Settings that read `inputs` for evaluation.
std::vector<std::string> settings_for(std::span<const std::string> inputs, const Job& stored) {
  if (inputs.empty()) return {};
  const std::string paths = to_yaml(encode(std::vector(inputs.begin(), inputs.end())), true);
  const bool is_synthetic = stored.data.format == DataFormat::synthetic;
  auto settings = is_synthetic ? in_place_of_synthetic(paths, stored) : std::vector<std::string>();
  settings.insert(settings.end(), {"data.holdout=0", "data.holdout_by=null", "data.eval=" + paths});
  settings.push_back(fmt::format("data.format={}", name_of(format_of(inputs, stored.data.format))));
  if (!is_synthetic) {
    inherit(settings, "skip_rows", stored.data, &InputSpec::skip_rows);
    inherit(settings, "delimiter", stored.data, &InputSpec::delimiter);
    inherit(settings, "columns", stored.data, &InputSpec::columns);
  }
  return settings;
}

/// Files of another format are evaluated, but the training files are still read as they were.
std::optional<DataSpec> reading_of_past(const DataSpec& now, const DataSpec& then) {
  if (now.format == then.format ||
      !std::ranges::equal(now.train, then.train, {}, &InputSpec::path, &InputSpec::path))
    return std::nullopt;
  const auto reading = [](auto& spec) {
    return std::tie(spec.format, spec.train, spec.delimiter, spec.quoting, spec.decimal,
                    spec.encoding, spec.columns, spec.skip_rows, spec.missing, spec.max_bad_rows);
  };
  DataSpec past = now;
  reading(past) = reading(then);
  return past;
}

}  // namespace

Start::Start(Kind how, const std::filesystem::path& model)
    : kind(how),
      file(std::make_unique<ModelFile>(model)),
      stored(parse_stored_job(file->header().job, file->name())) {
  if (stored.data.follows_model) return;
  try {
    DataSpec data = stored.data;
    read_ids_as_in(data.train, data);
    set_id_reading(stored, id_kinds(data), data.normalize);
    stored.data.follows_model = true;
  } catch (const InputError&) {
    // The training data is gone, so each data set's ids count as they are.
  }
}

Start Start::of_training(Job& job, const std::string& checkpoint) {
  if (checkpoint.empty() && job.train.init_from.empty()) return {};
  Start start =
      checkpoint.empty() ? Start(init_from, job.train.init_from) : Start(resume, checkpoint);
  follow_reading(job, start.stored);
  // Under train.init_partly there may be new columns, whose sides only the data can tell.
  if (const auto& of_item = start.stored.data.of_item;
      of_item && (start.kind == resume || !job.train.init_partly))
    set_item_columns(job, *of_item);
  take_classes(job, declared_schema(start.stored.data).tasks);
  (start.kind == resume ? check_resumable : check_init_from)(job, start.stored, start.file->name());
  start.file->refuse_compact("training needs the full model");
  return start;
}

Data Start::open_training_data(Session& session, Job& job,
                               const std::filesystem::path& cache) const {
  DataOptions reading{.default_cache = cache};
  if (file) reading.fitted = file->header().fitted;
  if (kind == resume) session.log().set_step(file->header().steps);
  Data data = session.open(job.data, reading);
  set_id_reading(job, data.id_kinds, data.normalizes);
  take_classes(job, data.schema.tasks);
  set_item_columns(job, data.of_item);
  if (kind == resume && data.fingerprint != file->header().fingerprint) {
    throw InputError(
        "data.train now holds other samples ({}) than {} was trained on ({}); --resume cannot "
        "change it, but train.init_from starts a new run from that model",
        data.train_samples, file->name(), file->header().train_samples);
  }
  return data;
}

Job Start::job_with(Overrides settings, std::span<const std::string> inputs) const {
  std::vector<std::string> all = settings_for(inputs, stored);
  all.insert(all.end(), settings.begin(), settings.end());
  Job job = parse_stored_job(to_yaml(stored.as_run), file->name(), all);
  job.data.follows_model = stored.data.follows_model;
  // A setting may leave some of the stored keys without effect, but nobody typed those.
  std::erase_if(job.warnings, [&](const std::string& warning) {
    return std::ranges::none_of(settings, [&](const std::string& setting) {
      return warning.starts_with("--set " + setting.substr(0, setting.find('=')));
    });
  });
  check_same_model(job, stored, file->name());
  return job;
}

Data Start::open_evaluation_data(Session& session, const Job& job,
                                 const std::filesystem::path& cache) const {
  const DataSpec &now = job.data, &then = stored.data;
  const bool uses_holdout = now.has_holdout();
  if (uses_holdout && (now.holdout != then.holdout || now.holdout_by != then.holdout_by)) {
    throw InputError("{} was trained on rows of this holdout; name other files to evaluate",
                     file->name());
  }
  Data data = session.open(
      now, {DataUse::evaluation, cache, file->header().fitted, {}, reading_of_past(now, then)});
  if (uses_holdout && data.fingerprint != file->header().fingerprint) {
    throw InputError(
        "data.train now holds other samples than {} was trained on, so its holdout is lost; name "
        "the files to evaluate",
        file->name());
  }
  if (!uses_holdout && file->header().fingerprint.starts_with(data.eval_fingerprint)) {
    warn(session.world(), "the model was trained on these samples, so the figures flatter it");
  }
  return data;
}

}  // namespace sparsedist
