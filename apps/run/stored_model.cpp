#include "apps/run/stored_model.hpp"

#include <algorithm>

#include "apps/run/console.hpp"
#include "io/data/data_file.hpp"
#include "io/job/changes.hpp"
#include "io/model/compact_specs.hpp"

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

/// Synthetic data stands for a file with the columns `label`, I1, I2, ... and integer ids.
std::vector<std::string> in_place_of_synthetic(const std::string& paths, const Job& stored) {
  return {"data.train=" + paths, "data.label.column=label",
          "data.dense=" + to_yaml(*stored.as_run.find("data")->find("dense"), true)};
}

/// By the files' names, where those tell, and otherwise as in training.
DataFormat format_of(std::span<const std::string> inputs, DataFormat trained_on) {
  const auto all_end_in = [&](std::initializer_list<const char*> endings) {
    return std::ranges::all_of(inputs, [&](const std::string& path) {
      return std::ranges::any_of(endings, [&](const char* end) { return path.ends_with(end); });
    });
  };
  if (all_end_in({".h5", ".hdf5"})) return DataFormat::hdf5;
  if (all_end_in({".parquet"})) return DataFormat::parquet;
  const bool is_text = all_end_in({".csv", ".tsv", ".txt", ".gz", ".zst", ".bz2", ".xz", ".zip"});
  if (trained_on == DataFormat::synthetic || (is_text && trained_on != DataFormat::criteo))
    return DataFormat::csv;
  return trained_on;
}

/// Settings that read `inputs` for evaluation.
std::vector<std::string> settings_for(std::span<const std::string> inputs, const Job& stored) {
  if (inputs.empty()) return {};
  const std::string paths = to_yaml(encode(std::vector(inputs.begin(), inputs.end())), true);
  const bool is_synthetic = stored.data.format == DataFormat::synthetic;
  auto settings = is_synthetic ? in_place_of_synthetic(paths, stored) : std::vector<std::string>();
  settings.insert(settings.end(), {"data.holdout=0", "data.eval=" + paths});
  settings.push_back(fmt::format("data.format={}", name_of(format_of(inputs, stored.data.format))));
  if (!is_synthetic) {
    inherit(settings, "skip_rows", stored.data, &InputSpec::skip_rows);
    inherit(settings, "delimiter", stored.data, &InputSpec::delimiter);
    inherit(settings, "columns", stored.data, &InputSpec::columns);
  }
  return settings;
}

}  // namespace

Job stored_job(const ModelFile& file) {
  Job job = parse_stored_job(file.header().job, file.name());
  if (job.data.follows_model) return job;
  try {
    DataSpec data = job.data;
    read_ids_as_in(data.train, data);
    set_id_reading(job, id_kinds(data), data.normalize);
    job.data.follows_model = true;
  } catch (const InputError&) {
    // The training data is gone, so each data set's ids count as they are.
  }
  return job;
}

Job job_of(const ModelFile& file, Overrides settings, std::span<const std::string> inputs) {
  const Job stored = stored_job(file);
  std::vector<std::string> all = settings_for(inputs, stored);
  all.insert(all.end(), settings.begin(), settings.end());
  Job job = parse_stored_job(to_yaml(stored.as_run), file.name(), all);
  job.data.follows_model = stored.data.follows_model;
  // A setting may leave some of the stored keys without effect, but nobody typed those.
  std::erase_if(job.warnings, [&](const std::string& warning) {
    return std::ranges::none_of(settings, [&](const std::string& setting) {
      return warning.starts_with("--set " + setting.substr(0, setting.find('=')));
    });
  });
  check_same_model(job, stored, file.name());
  return job;
}

Data open_for_evaluation(Session& session, const ModelFile& file,
                         const std::filesystem::path& cache) {
  const DataSpec& now = session.job().data;
  const DataSpec then = stored_job(file).data;
  const bool uses_holdout = now.eval.empty() && now.holdout > 0;
  if (uses_holdout && (now.holdout != then.holdout || now.holdout_by != then.holdout_by)) {
    throw InputError("{} was trained on rows of this holdout; name other files to evaluate",
                     file.name());
  }
  Data data = session.open({DataUse::evaluation, cache, file.header().dense});
  if (uses_holdout && data.fingerprint != file.header().fingerprint) {
    throw InputError(
        "data.train now holds other samples than {} was trained on, so its holdout is lost; name "
        "the files to evaluate",
        file.name());
  }
  if (!uses_holdout && data.eval_fingerprint == file.header().fingerprint) {
    warn(session.world(), "the model was trained on these samples, so the figures flatter it");
  }
  return data;
}

std::optional<std::uint64_t> initial_seed(const Job& job, const ModelFile* origin) {
  if (origin) return origin->header().initial_seed;
  return job.optimizers.tables.lr > 0 ? std::optional(job.train.seed) : std::nullopt;
}

void load_state(Session& session, const ModelFile& file, Model& model, std::int64_t steps) {
  session.log().scope({"load", "", {{"path", file.name()}}},
                      [&](Fields&) { file.load(session.world(), model.state()); });
  model.restored(steps, file.header().updates);
}

std::unique_ptr<Model> load_for_inference(Session& session, const ModelFile& file,
                                          const Data& data) {
  Graph graph = session.trace(data);
  if (file.header().compact_bits) make_compact(graph.tables, file);
  auto model = session.build(std::move(graph),
                             {.initialize = false, .initial_seed = file.header().initial_seed});
  session.log().set_step(file.header().steps);
  load_state(session, file, *model, file.header().steps);
  return model;
}

}  // namespace sparsedist
