#pragma once

// What the commands that read a model share.

#include "apps/run/start.hpp"

namespace sparsedist {

/// The model's own job, with `settings` applied, and with any `inputs` as its evaluation data.
/// Refuses a setting that would make it another model.
Job job_of(const Start& model, Overrides settings, std::span<const std::string> inputs = {});

/// Opens the job's evaluation data. Refuses a holdout that is no longer the model's own.
Data open_for_evaluation(Session& session, const Job& job, const Start& model,
                         const std::filesystem::path& cache);

}  // namespace sparsedist
