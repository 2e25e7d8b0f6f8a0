#pragma once

// What the commands that read a model share.

#include <memory>
#include <span>
#include <string>

#include "apps/run/session.hpp"
#include "io/model/model_file.hpp"

namespace sparsedist {

/// The job that trained it.
Job stored_job(const ModelFile& file);

/// The model's own job, with `settings` applied, and with any `inputs` as its evaluation data.
/// Refuses a setting that would make it another model.
Job job_of(const ModelFile& file, Overrides settings, std::span<const std::string> inputs = {});

/// Opens the session's evaluation data. Refuses a holdout that is no longer the model's own.
Data open_for_evaluation(Session& session, const ModelFile& file,
                         const std::filesystem::path& cache);

/// The seed that a run's untrained rows come from, if rows are trained at all.
std::optional<std::uint64_t> initial_seed(const Job& job, const ModelFile* origin);

/// Fills a model from the file, and puts it at `steps`.
void load_state(Session& session, const ModelFile& file, Model& model, std::int64_t steps);

/// The weights alone, spread over the session's ranks.
std::unique_ptr<Model> load_for_inference(Session& session, const ModelFile& file,
                                          const Data& data);

}  // namespace sparsedist
