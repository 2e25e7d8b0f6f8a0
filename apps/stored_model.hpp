#pragma once

// What the commands that read a model share.

#include <memory>
#include <span>
#include <string>

#include "apps/session.hpp"
#include "io/model/model_file.hpp"

namespace sparsedist {

/// The model's own job, with `settings` applied, and with any `inputs` as its evaluation data.
/// Refuses a setting that would make it another model.
Job job_of(const ModelFile& file, Settings settings, std::span<const std::string> inputs = {});

/// Fills a model from the file, and puts it at `steps`.
void load_state(Session& session, const ModelFile& file, Model& model, std::int64_t steps);

/// The weights alone, spread over the session's ranks.
std::unique_ptr<Model> load_for_inference(Session& session, const ModelFile& file,
                                          const Data& data);

}  // namespace sparsedist
