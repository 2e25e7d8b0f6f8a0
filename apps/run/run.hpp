#pragma once

#include <functional>

#include "apps/run/session.hpp"
#include "apps/run/start.hpp"
#include "lib/metrics/evaluation.hpp"
#include "lib/pipeline/pipeline.hpp"

namespace sparsedist {

/// The number of steps that the job asks for.
std::int64_t run_length(const Job& job, const Data& data);

/// A job's model on a session's ranks. All is collective, and all but step() flushes.
class Run {
 public:
  /// `seconds` leaves out any pause after a flush.
  using OnStep = std::function<void(const StepReport&, double seconds)>;

  /// Traces, plans and builds the model, and gives it its weights.
  Run(Session& on, const Job& described, const Data& opened, const Start& start = {});

  /// Makes ready for the steps up to `end_step`.
  void begin_training(std::int64_t end_step, OnStep on_step);
  /// False if none is left.
  bool step();
  void flush();
  Pipeline& pipeline() { return *pipeline_; }

  /// Over all evaluation samples, or at most `max_samples`.
  Evaluation evaluate(std::int64_t max_samples = 0);
  /// Gives rank 0 each batch's predictions, in the order of the data.
  void predict(const std::function<void(const std::vector<double>&)>& write);
  void save(const std::filesystem::path& path, const ArrayWriter::BeforeCommit& before_commit = {});
  /// Moves all ranks' events into the history.
  void gather_events();

  /// The size of the weights and, if asked, of their training state, counting replicas once.
  std::int64_t state_bytes(bool with_training_state);
  /// The root attributes of a results file, but for `status`.
  Record attributes(const char* command);
  Model& model() { return *model_; }

  Session& session;
  const Job& job;
  const Data& data;
  ModelHeader header;  ///< what is saved beside the weights; step() adds to its history

 private:
  void build(const Start& start);

  std::unique_ptr<Model> model_;
  std::unique_ptr<BatchSource> batches_;
  std::optional<Pipeline> pipeline_;
  std::optional<double> last_step_end_;
  std::set<std::string> warnings_;  ///< already given
};

}  // namespace sparsedist
