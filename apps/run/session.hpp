#pragma once

#include <memory>

#include "io/data/data.hpp"
#include "io/job/job.hpp"
#include "io/results/run_folder.hpp"
#include "io/results/sinks.hpp"
#include "lib/events/event_log.hpp"
#include "lib/kernels/runtime.hpp"
#include "mpi/record.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {

/// What every command that runs a model needs: the device, the transport and the event log.
class Session {
 public:
  /// Collective. Without a folder, events go to no file.
  Session(World& world, const Job& job, const RunFolder* folder = nullptr);

  World& world() const { return world_; }
  Transport& transport() const { return *transport_; }
  EventLog& log() { return log_; }
  ResultsSink& unsaved_events() { return *unsaved_events_; }

  /// The job's, unless some rank would have to emulate bf16, which is slower than fp32.
  Precision training_precision(const Job& job);
  /// Passes on what there is to say about the data.
  Data open(const DataSpec& spec, const DataOptions& options);
  /// Those root attributes of a results file that need no model.
  Record attributes(const char* command) const;

  /// Where disk tables go unless the job says: in the run's folder, if there is one.
  std::filesystem::path table_folder;

 private:
  World& world_;
  std::shared_ptr<KernelRuntime> kernels_;
  std::unique_ptr<Transport> transport_;
  bool has_bf16_ = false;
  bool has_told_of_bf16_ = false;
  EventLog log_;
  std::shared_ptr<ResultsSink> unsaved_events_ = std::make_shared<ResultsSink>();
};

/// Kokkos starts once in a process. Hold this to keep it running from one session to the next.
std::shared_ptr<KernelRuntime> share_kernels(const World& world);

/// What any rank can say of itself: its host, device, threads and peak memory.
Record rank_record(const World& world);

}  // namespace sparsedist
