#pragma once

// The readers of a job's larger sections. Each names its keys once; see Section.

#include "io/job/job.hpp"
#include "io/job/section.hpp"

namespace sparsedist {

/// Before `data`, whose label is optional beside them.
void task_keys(Section& root, DataSpec& spec);
void label_rule_keys(Section& section, LabelSpec& spec);
void metric_keys(Section& root, DataSpec& spec);
void data_keys(Section& data, DataSpec& spec);
void event_keys(Section& events, DataSpec& spec);
void history_key(Section& data, DataSpec& spec);
/// Adds the task and the history that a job's type of model implies. Returns that type.
ModelType imply_by_model(Yaml& job);
/// Makes features of the histories, once the tables are read. `tables` is that key as run.
void attach_histories(Section& root, DataSpec& spec, Yaml& tables);
/// What a retrieval task demands of the other keys, once all are read.
void check_retrieval(Section& root, Job& job);
/// `embedding` and `tables`, which also decide the data's features.
void table_keys(Section& root, Job& job);
void model_keys(Section& model, ModelSpec& spec);
void one_optimizer(Section& section, OptimizerSpec& spec);
void optimizer_keys(Section& optimizer, Optimizers& spec);
void pipeline_keys(Section& pipeline, PipelineSpec& spec);

/// `criteo` and `npy` come with their columns and tables.
inline bool has_criteo_columns(DataFormat format) {
  return format == DataFormat::criteo || format == DataFormat::npy;
}

/// The entries of a map whose keys are the user's names, or of a list of names.
std::vector<Yaml> named_entries(const Given& given);

}  // namespace sparsedist
