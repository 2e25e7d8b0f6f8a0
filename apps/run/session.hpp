#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/data/data.hpp"
#include "io/job/job.hpp"
#include "io/results/run_folder.hpp"
#include "io/results/sinks.hpp"
#include "lib/events/event_log.hpp"
#include "lib/kernels/runtime.hpp"
#include "lib/metrics/click_metrics.hpp"
#include "lib/pipeline/model.hpp"
#include "mpi/record.hpp"

namespace sparsedist {

/// What every command that runs a model needs: the device, the transport and the event log.
class Session {
 public:
  /// Collective. Without a folder, events go to no file.
  Session(World& world, const Job& job, const RunFolder* folder = nullptr);

  World& world() const { return world_; }
  const Job& job() const { return job_; }
  Transport& transport() const { return *transport_; }
  EventLog& log() { return log_; }
  ResultsSink& unsaved_events() { return *unsaved_events_; }

  /// Opens the job's data, and passes on what there is to say about it.
  Data open(const DataOptions& options);

  /// The job's model, with the bag sizes that its data really has.
  Graph trace(const Data& data) const;
  /// Spreads a model over the ranks, by `plan` if there is one.
  std::unique_ptr<Model> build(Graph graph, ModelOptions options,
                               std::optional<ShardingPlan> plan = {});

  /// Over all evaluation samples, or at most `max_samples`.
  ClickMetrics evaluate(Model& model, const Data& data, std::int64_t max_samples = 0);

  /// The root attributes of a results file, but for `status`.
  Record attributes(const char* command, Model& model) const;
  /// Those that need no model.
  Record attributes(const char* command) const;

 private:
  World& world_;
  const Job& job_;
  std::shared_ptr<KernelRuntime> kernels_;
  std::unique_ptr<Transport> transport_;
  EventLog log_;
  std::shared_ptr<ResultsSink> unsaved_events_ = std::make_shared<ResultsSink>();
  bool warned_of_one_class_ = false;
};

/// Kokkos starts once in a process. Hold this to keep it running from one session to the next.
std::shared_ptr<KernelRuntime> share_kernels(const World& world);

/// What any rank can say of itself: its host, device, threads and peak memory.
Record rank_record(const World& world);

/// The size of the weights and, if asked, of their training state, counting replicas once.
std::int64_t state_bytes(Model& model, bool with_training_state);

}  // namespace sparsedist
