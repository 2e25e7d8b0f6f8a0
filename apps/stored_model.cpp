#include "apps/stored_model.hpp"

#include <unistd.h>

#include <algorithm>
#include <random>

#include "io/job/changes.hpp"
#include "io/prune/compact_specs.hpp"
#include "mpi/collectives.hpp"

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

/// Settings that read `inputs` for evaluation.
std::vector<std::string> settings_for(std::span<const std::string> inputs, const Job& stored) {
  if (inputs.empty()) return {};
  if (stored.data.format == DataFormat::synthetic) {
    throw InputError("{}: the model was trained on synthetic data, so it knows no file's columns",
                     inputs[0]);
  }
  const Yaml paths = encode(std::vector(inputs.begin(), inputs.end()));
  std::vector<std::string> settings = {"data.holdout=0", "data.eval=" + to_yaml(paths, true)};
  inherit(settings, "skip_rows", stored.data, &InputSpec::skip_rows);
  inherit(settings, "delimiter", stored.data, &InputSpec::delimiter);
  inherit(settings, "columns", stored.data, &InputSpec::columns);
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

std::unique_ptr<Model> load_for_inference(Session& session, const ModelFile& file,
                                          const Data& data) {
  Graph graph = session.trace(data);
  if (file.header().compact_bits) make_compact(graph.tables, file);
  auto model = session.build(std::move(graph), {.initialize = false});
  session.log().set_step(file.header().steps);
  session.log().scope({"load", "", {{"path", file.name()}}},
                      [&](Fields&) { file.load(session.world(), model->state()); });
  model->restored(file.header().steps, file.header().updates);
  return model;
}

std::filesystem::path cache_of_run(const ModelFile& file, const std::filesystem::path& otherwise) {
  const auto beside = std::filesystem::path(file.name()).replace_filename("cache");
  return access(beside.c_str(), W_OK) == 0 ? beside : otherwise;
}

void prepare_output(const std::filesystem::path& out, std::span<const std::string> inputs) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(out, input, error)) {
      throw InputError("--out {} would replace the input {}", out.string(), input);
    }
  }
  if (is_directory(out, error)) throw InputError("--out {} is a folder", out.string());
  const auto folder = absolute(out).parent_path();
  create_directories(folder, error);
  if (error) throw Error("{}: cannot write to this folder: {}", folder.string(), error.message());
}

ScratchFolder::ScratchFolder(World& world, const std::filesystem::path& beside)
    : world_(world),
      path_(fmt::format("{}.cache-{:08x}", beside.string(), std::random_device()())) {
  broadcast(world, path_);
  world.on_failure([this](Status, const std::string&) { remove(); });
}

ScratchFolder::~ScratchFolder() {
  world_.on_failure(nullptr);
  if (world_.is_root()) remove();
}

void ScratchFolder::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sparsedist
