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
