#include "apps/run/session.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "apps/run/console.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/stopping.hpp"
#include "io/hdf5/handle.hpp"
#include "io/hdf5/shape.hpp"
#include "lib/pipeline/evaluate.hpp"

namespace sparsedist {
namespace {

std::string start_time() {
  const std::time_t start = std::time(nullptr) - std::lround(elapsed_seconds());
  return fmt::format("{:%FT%TZ}", fmt::gmtime(start));
}

/// Unlike getrusage, this does not count what the launcher had used before it started the program.
std::int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoll(line.substr(6)) * 1024;
  }
  return 0;
}

}  // namespace

Session::Session(World& world, const Job& job, const RunFolder* folder)
    : world_(world), job_(job), kernels_(share_kernels(world)), log_(world.rank()) {
  world.set_timeout(std::chrono::duration<double>(job.train.timeout));
  transport_ = make_transport(world);
  for (const SinkKind kind : std::set(job.sinks.begin(), job.sinks.end())) {
    if (kind == SinkKind::console) log_.add_sink(std::make_shared<ConsoleSink>());
    if (kind == SinkKind::results) log_.add_sink(unsaved_events_);
    if (kind == SinkKind::jsonl && folder) {
      log_.add_sink(std::make_shared<JsonLinesSink>(folder->events(world.rank())));
    }
  }
  warn(world, job.warnings);
  for (const std::string& advice : placement_advice(world.placements())) {
    say(world, "note: " + advice);
  }
  if (job.train.precision == Precision::bf16 && !has_native_bf16()) {
    say(world,
        "note: this processor has no bf16 instructions, so bf16 is emulated in fp32 and "
        "gains no speed");
  }
}

Data Session::open(const DataOptions& options) {
  Data data;
  log_.scope({"open_data"}, [&](Fields& fields) {
    data = open_data(world_, job_.data, options);
    fields = {{"train_samples", data.train_samples}, {"eval_samples", data.eval_samples}};
  });
  for (const std::string& note : data.notes) say(world_, note);
  warn(world_, data.warnings);
  return data;
}

Graph Session::trace(const Data& data) const { return trace_job(job_, data); }

std::unique_ptr<Model> Session::build(Graph graph, ModelOptions options,
                                      std::optional<ShardingPlan> plan) {
  options.seed = job_.train.seed;
  options.precision = job_.train.precision;
  std::unique_ptr<Model> model;
  log_.scope({"setup"}, [&](Fields& fields) {
    fields = {{"model", name_of(job_.model.type)}, {"saved_plan", plan.has_value()}};
    if (!plan)
      plan = plan_for(job_, workload_of(job_, graph, options.optimizers), Cluster::of(world_));
    model = std::make_unique<Model>(world_, *transport_, std::move(graph), *plan, options);
  });
  return model;
}

ClickMetrics Session::evaluate(Model& model, const Data& data, std::int64_t max_samples) {
  const auto batches = evaluation_batches(data, {job_.train.batch, max_samples});
  const ClickMetrics metrics = sparsedist::evaluate(model, *batches);
  if (std::isnan(metrics.auc) && !std::exchange(warned_of_one_class_, true)) {
    warn(world_, "the evaluation samples hold one class only, so AUC is undefined");
  }
  return metrics;
}

Record Session::attributes(const char* command, Model& model) const {
  Record all = attributes(command);
  all["model"] = name_of(job_.model.type);
  all["model_bytes"] = state_bytes(model, false);
  return all;
}

Record Session::attributes(const char* command) const {
  const char* slurm_job = std::getenv("SLURM_JOB_ID");
  Record all = {{"command", command},
                {"world_size", std::int64_t{world_.size()}},
                {"backend", std::string(backend_name())},
                {"transport", std::string(transport_->name())},
                {"start_time", start_time()},
                {"slurm_job_id", slurm_job ? slurm_job : ""},
                {"sparsedist_version", SPARSEDIST_VERSION},
                {"hdf5_version", h5::library_version()}};
  for (const auto& versions : {communication_library_versions(), kernel_library_versions()}) {
    for (auto [library, version] : versions) {
      for (char& letter : library) letter = static_cast<char>(std::tolower(letter));
      all[library + "_version"] = version;
    }
  }
  return all;
}

std::shared_ptr<KernelRuntime> share_kernels(const World& world) {
  static std::weak_ptr<KernelRuntime> running;
  auto kernels = running.lock();
  if (!kernels) running = kernels = std::make_shared<KernelRuntime>(world.placement().threads);
  return kernels;
}

Record rank_record(const World& world) {
  return {{"host", world.placement().host},
          {"device", world.placement().device},
          {"threads", std::int64_t{world.placement().threads}},
          {"peak_memory_bytes", peak_memory_bytes()}};
}

std::int64_t state_bytes(Model& model, bool with_training_state) {
  std::int64_t bytes = 0;
  for (const StateArray& array : model.state()) {
    if (array.is_training_state && !with_training_state) continue;
    bytes += element_bytes(array.type) * array.shape[0] * h5::row_length(array.shape);
  }
  return bytes;
}

}  // namespace sparsedist
