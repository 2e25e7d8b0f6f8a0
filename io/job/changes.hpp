#pragma once

#include "io/job/job.hpp"

namespace sparsedist {

/// Lets a job that continues from a stored one read data as that did, wherever it does not say
/// otherwise: so a model keeps its reading when the defaults change.
void follow_reading(Job& job, const Job& stored);

/// Throws InputError, naming the key, if `job` describes another model or data set than the run
/// that it would continue. Paths to data may differ, since fingerprints judge the content.
void check_resumable(const Job& job, const Job& stored, const std::string& stored_name);

/// Likewise if `job` could not use the stored model's weights, for `--set` on a model's own job.
void check_same_model(const Job& job, const Job& stored, const std::string& stored_name);
/// The same for `train.init_from`, unless `train.init_partly` lets any model pass.
void check_init_from(const Job& job, const Job& stored, const std::string& stored_name);

/// Whether each id has the same row in the two jobs' tables of this name.
bool reads_alike(const Job& job, const Job& stored, const std::string& table);

}  // namespace sparsedist
