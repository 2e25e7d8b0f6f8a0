#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/job/scalars.hpp"
#include "io/job/yaml.hpp"
#include "lib/executor/schedule.hpp"
#include "lib/spec/model_spec.hpp"
#include "lib/spec/optimizer_spec.hpp"
#include "lib/spec/precision.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

struct TrainSpec {
  std::int64_t batch = 0;
  std::int64_t epochs = 1;
  std::optional<std::int64_t> steps;
  std::uint64_t seed = 0;
  Precision precision = Precision::fp32;
  std::filesystem::path init_from;
  bool init_partly = false;
  std::string best_by;  ///< a metric; empty for the loss
  bool refit = false;   ///< whether the holdout only settles the length of a run on all rows
  std::int64_t eval_every = 0;    ///< 0 for each epoch's end
  std::int64_t eval_samples = 0;  ///< 0 for all
  std::int64_t patience = 0;      ///< 0 for never
  std::optional<Duration> time_limit;
  double timeout = 600;
};

struct PipelineSpec {
  Schedule schedule;
  std::int64_t stale_after = 900;
  bool trace = false;
};

struct CheckpointSpec {
  std::optional<Interval> every;
  bool at_end = true;
};

enum class SinkKind { none, console, jsonl, results };
constexpr auto names(SinkKind) { return std::array{"none", "console", "jsonl", "results"}; }

/// Everything that a job file says, validated.
struct Job {
  DataSpec data;
  std::vector<TableSpec> tables;
  std::filesystem::path plan;            ///< empty to plan afresh
  std::filesystem::path storage_folder;  ///< of disk tables; empty for the command's own
  ModelSpec model;
  Optimizers optimizers;
  TrainSpec train;
  PipelineSpec pipeline;
  CheckpointSpec checkpoint;
  std::vector<SinkKind> sinks = {SinkKind::results};

  Yaml as_run;  ///< with defaults filled in and paths absolute; it reads back as the same job
  std::vector<std::string> warnings;
  std::set<std::string> known_keys;  ///< those that a job like this one could have given
};

/// Each setting is "KEY=VALUE", from `--set`. A wrong job throws InputError.
using Overrides = std::span<const std::string>;

/// `source` names the text in messages, and its paths are relative to `folder`.
Job parse_job(std::string_view text, const std::string& source, const std::filesystem::path& folder,
              Overrides settings = {});

Job load_job(const std::filesystem::path& file, Overrides settings = {});
/// Only its data and tables, for a caller that makes the model from those.
Job load_inputs(const std::filesystem::path& file, Overrides settings);

/// Reads a job as run, from `file`'s `/job`. Its tables still follow a setting of `embedding`.
Job parse_stored_job(std::string_view text, const std::filesystem::path& file,
                     Overrides settings = {});

/// Gives a retrieval job `data.events.of_item`, in the job as run too, unless it has that key.
void set_item_columns(Job& job, const std::vector<std::string>& columns);

/// Gives each feature its kind of ids, in the job as run too.
void set_id_reading(Job& job, std::span<const IdKind> kinds, bool normalizes);

}  // namespace sparsedist
