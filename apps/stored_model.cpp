#include "apps/stored_model.hpp"

#include <algorithm>

#include "io/job/changes.hpp"
#include "io/prune/compact_specs.hpp"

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
  std::vector<std::string> settings = {
      "data.format=csv", "data.train=" + paths, "data.label.column=label",
      "data.dense=" + to_yaml(*stored.as_run.find("data")->find("dense"), true)};
  for (const FeatureSpec& feature : stored.data.features) {
    if (feature.ids == IdKind::hash) settings.push_back("tables." + feature.table + ".ids=modulo");
  }
  return settings;
}

/// Settings that read `inputs` for evaluation.
std::vector<std::string> settings_for(std::span<const std::string> inputs, const Job& stored) {
  if (inputs.empty()) return {};
  const std::string paths = to_yaml(encode(std::vector(inputs.begin(), inputs.end())), true);
  const bool is_synthetic = stored.data.format == DataFormat::synthetic;
  auto settings = is_synthetic ? in_place_of_synthetic(paths, stored) : std::vector<std::string>();
  settings.insert(settings.end(), {"data.holdout=0", "data.eval=" + paths});
  if (std::ranges::all_of(inputs, [](const auto& path) { return path.ends_with(".h5"); })) {
    settings.emplace_back("data.format=hdf5");
  } else if (!is_synthetic) {
    inherit(settings, "skip_rows", stored.data, &InputSpec::skip_rows);
    inherit(settings, "delimiter", stored.data, &InputSpec::delimiter);
    inherit(settings, "columns", stored.data, &InputSpec::columns);
  }
  return settings;
}

}  // namespace

Job job_of(const ModelFile& file, Settings settings, std::span<const std::string> inputs) {
  const Job stored = parse_stored_job(file.header().job, file.name());
  std::vector<std::string> all = settings_for(inputs, stored);
  all.insert(all.end(), settings.begin(), settings.end());
  Job job = parse_stored_job(file.header().job, file.name(), all);
  check_same_model(job, stored, file.name());
  return job;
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
  auto model = session.build(std::move(graph), {.initialize = false});
  session.log().set_step(file.header().steps);
  load_state(session, file, *model, file.header().steps);
  return model;
}

}  // namespace sparsedist
