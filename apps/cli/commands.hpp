#pragma once

// The program's commands, a file each. Every rank runs one with the same options.

#include <optional>
#include <string>
#include <vector>

#include "mpi/error.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

struct TrainOptions {
  std::string job;
  std::vector<std::string> settings;
  std::string out;  ///< empty for runs/JOB
  bool resume = false;
  bool overwrite = false;
};
Status train_command(World& world, const TrainOptions& options);

struct EvalOptions {
  std::string model;
  std::vector<std::string> settings;
  std::vector<std::string> data;
  std::string out;  ///< empty for eval/ beside the model
};
Status eval_command(World& world, const EvalOptions& options);

struct PredictOptions {
  std::string model;
  std::vector<std::string> settings;
  std::vector<std::string> data;
  std::string out;
  std::vector<std::string> copy;
  bool overwrite = false;
};
Status predict_command(World& world, const PredictOptions& options);

struct PruneOptions {
  std::string model;
  std::vector<std::string> settings;
  std::optional<double> keep;
  std::optional<double> bytes;
  std::string quantize;  ///< int8, int4 or empty
  bool eval = false;
  std::string out;
  bool overwrite = false;
};
Status prune_command(World& world, const PruneOptions& options);

struct VectorsOptions {
  std::string model;
  std::vector<std::string> settings;
  std::string table;
  std::string ids;
  std::string out;
  bool overwrite = false;
};
Status vectors_command(World& world, const VectorsOptions& options);

struct PlanOptions {
  std::string job;
  std::vector<std::string> settings;
  int ranks = 1;
  int ranks_per_node = 0;  ///< 0 for all on one
  double memory = 0;       ///< bytes a rank; 0 for no limit
  std::string device;      ///< empty for this build's
  bool no_data = false;
  std::string out;
  bool overwrite = false;
};
Status plan_command(World& world, const PlanOptions& options);

struct BenchOptions {
  std::string job;
  std::vector<std::string> settings;
  std::vector<std::string> vary;
  std::string out;  ///< empty for runs/JOB-bench
  int warmup = 5;
  int steps = 20;
  int repeats = 3;
};
Status bench_command(World& world, const BenchOptions& options);

struct ConvertOptions {
  std::string job;
  std::vector<std::string> settings;
  std::string out;  ///< empty to fill the cache
  bool overwrite = false;
};
Status convert_command(World& world, const ConvertOptions& options);

struct InitOptions {
  std::string data;
  std::string label;
  std::vector<std::string> columns;
  std::vector<std::string> positive;
  std::vector<std::string> settings;
};
Status init_command(World& world, const InitOptions& options);

struct ShowOptions {
  std::string file;
};
Status show_command(World& world, const ShowOptions& options);

struct DoctorOptions {};
Status doctor_command(World& world, const DoctorOptions& options);

}  // namespace sparsedist
