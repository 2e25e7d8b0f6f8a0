#pragma once

// The program's commands, a file each. Every rank runs one with the same options.

#include <optional>
#include <string>
#include <vector>

#include "mpi/error.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct CommonOptions {
  std::vector<std::string> settings;
  std::string out;  ///< empty for the command's default, which its help names
  bool overwrite = false;
};
struct JobOptions : CommonOptions {
  std::string job;
};
struct ModelUseOptions : CommonOptions {
  std::string model;
};

struct TrainOptions : JobOptions {
  bool resume = false;
};
Status train_command(World& world, const TrainOptions& options);

struct EvalOptions : ModelUseOptions {
  std::vector<std::string> data;
};
Status eval_command(World& world, const EvalOptions& options);

struct PredictOptions : ModelUseOptions {
  std::vector<std::string> data;
  std::vector<std::string> copy;
};
Status predict_command(World& world, const PredictOptions& options);

struct RecommendOptions : ModelUseOptions {
  std::vector<std::string> data;
  std::int64_t k = 10;
  bool keep_seen = false;
};
Status recommend_command(World& world, const RecommendOptions& options);

struct PruneOptions : ModelUseOptions {
  std::optional<double> keep;
  std::optional<double> bytes;
  std::string quantize;  ///< int8, int4 or empty
  bool eval = false;
};
Status prune_command(World& world, const PruneOptions& options);

struct VectorsOptions : ModelUseOptions {
  std::string table;
  std::string ids;
};
Status vectors_command(World& world, const VectorsOptions& options);

struct ExportOptions : ModelUseOptions {};
Status export_command(World& world, const ExportOptions& options);

struct PlanOptions : JobOptions {
  int ranks = 1;
  int ranks_per_node = 0;  ///< 0 for all on one
  double memory = 0;       ///< bytes a rank; 0 for no limit
  std::string device;      ///< empty for this build's
  bool no_data = false;
};
Status plan_command(World& world, const PlanOptions& options);

struct BenchOptions : JobOptions {
  std::vector<std::string> vary;
  int warmup = 5;
  int steps = 20;
  int repeats = 3;
};
Status bench_command(World& world, const BenchOptions& options);

struct ConvertOptions : JobOptions {};
Status convert_command(World& world, const ConvertOptions& options);

struct InitOptions {
  std::vector<std::string> data;
  std::vector<std::string> labels, regressed, classified;
  std::vector<std::string> columns, ids, dense, drop;
  std::string time, user, item;
  std::vector<std::string> positive;
  std::vector<std::string> settings;
};
Status init_command(World& world, const InitOptions& options);

struct ShowOptions {
  std::string file;
};
Status show_command(World& world, const ShowOptions& options);

struct KeysOptions {
  std::string part;
};
Status keys_command(World& world, const KeysOptions& options);

struct DoctorOptions {};
Status doctor_command(World& world, const DoctorOptions& options);

}  // namespace sparsedist
