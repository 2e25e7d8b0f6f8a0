#pragma once

// The part of `init`'s job that says how to learn. docs/quality.md gives the reasons.

#include "io/data/suggest/findings.hpp"
#include "io/job/job_draft.hpp"
#include "io/job/scalars.hpp"

namespace sparsedist {

/// YAML that reads back as exactly this text, or this list of texts.
template <class Text>
std::string as_yaml(const Text& text) {
  return to_yaml(encode(text), true);
}

double nearest_power_of_two(double x, double low, double high);

/// A share: the latest, if there is a time.
void suggest_holdout(const Findings& found, JobDraft& data);
void suggest_embedding(const Findings& found, JobDraft& job);
/// To a power of two, since tables of one penalty share a launch.
double rounded_penalty(double penalty);
/// The model, its optimisers, and the run's length.
void suggest_training(const Findings& found, JobDraft& job);

}  // namespace sparsedist
