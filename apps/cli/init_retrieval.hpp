#pragma once

// How the jobs learn that `init --user --item` prints.

#include <optional>

#include "io/data/suggest/findings.hpp"
#include "io/job/job_draft.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// `din` if there are targets. Otherwise one that retrieves: that which is asked for, if any.
ModelType model_for_log(const Findings& found, std::optional<ModelType> asked);
/// The keys of `data` that name the events, the history and the holdout.
void suggest_log(const Findings& found, ModelType type, JobDraft& data);
/// `tasks` and `embedding`.
void suggest_retrieval_task(const Findings& found, ModelType type, JobDraft& job);
/// Of the table of a column that describes users or items; nothing for that of `embedding`.
std::optional<int> side_table_dim(const ColumnRole& role);
/// The model, its optimisers, and the run's length.
void suggest_retrieval_training(const Findings& found, ModelType type, JobDraft& job);

}  // namespace sparsedist
