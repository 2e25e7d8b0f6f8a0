#pragma once

#include "apps/run/session.hpp"
#include "io/model/model_file.hpp"

namespace sparsedist {

/// Where a run's weights come from.
struct Start {
  enum Kind { fresh, resume, init_from, inference };

  Start() = default;
  Start(Kind how, const std::filesystem::path& model);

  /// From the checkpoint if there is one, and otherwise as `train.init_from` says. The job then
  /// reads data as that model did. Throws if it does not fit the model.
  static Start of_training(Job& job, const std::string& checkpoint = {});
  /// Opens the training data, and tells the job how its ids were read.
  Data open_training_data(Session& session, Job& job, const std::filesystem::path& cache) const;

  /// The model's own job, with `settings` applied, and with any `inputs` as its evaluation data.
  /// Refuses a setting that would make it another model.
  Job job_with(Overrides settings, std::span<const std::string> inputs = {}) const;
  /// Refuses a holdout that is no longer the model's own.
  Data open_evaluation_data(Session& session, const Job& job,
                            const std::filesystem::path& cache) const;

  Kind kind = fresh;
  std::unique_ptr<ModelFile> file;
  Job stored;  ///< the one that trained it
};

}  // namespace sparsedist
