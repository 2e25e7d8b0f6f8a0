#pragma once

// The part of `init`'s job that says how to learn. docs/quality.md gives the reasons.

#include "io/data/suggest/findings.hpp"
#include "io/job/job_draft.hpp"

namespace sparsedist {

void suggest_holdout(const Findings& found, JobDraft& data);
void suggest_embedding(const Findings& found, JobDraft& job);
/// To a power of two, since tables of one penalty share a launch.
double rounded_penalty(double penalty);
/// The model, its optimisers, and the run's length.
void suggest_training(const Findings& found, JobDraft& job);

}  // namespace sparsedist
