#include "apps/run/session.hpp"

#include <fmt/chrono.h>

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "apps/run/console.hpp"
#include "apps/run/stopping.hpp"
#include "io/hdf5/handle.hpp"
#include "mpi/collectives.hpp"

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
    : table_folder(folder ? folder->path() / "tables" : "."),
      world_(world),
      kernels_(share_kernels(world)),
      log_(world.rank()) {
  world.set_timeout(std::chrono::duration<double>(job.train.timeout));
  transport_ = make_transport(world);
  has_bf16_ = all_reduce(world, int{has_native_bf16()}, [](int& all, int one) { all &= one; }) != 0;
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
}

Precision Session::training_precision(const Job& job) {
  if (job.train.precision == Precision::fp32 || has_bf16_) return job.train.precision;
  if (!std::exchange(has_told_of_bf16_, true))
    say(world_, "note: this processor has no bf16 instructions, so the model trains in fp32");
  return Precision::fp32;
}

Data Session::open(const DataSpec& spec, const DataOptions& options) {
  Data data;
  log_.scope({"open_data"}, [&](Fields& fields) {
    data = open_data(world_, spec, options);
    fields = {{"train_samples", data.train_samples}, {"eval_samples", data.eval_samples}};
  });
  for (const std::string& note : data.notes) say(world_, note);
  warn(world_, data.warnings);
  return data;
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

}  // namespace sparsedist
