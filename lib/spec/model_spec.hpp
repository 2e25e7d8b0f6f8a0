#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class ModelType { dlrm, dcnv2, deepfm, custom, pnn, mmoe, ple, two_tower, din, sasrec, hstu };
constexpr auto names(ModelType) {
  return std::array{"dlrm", "dcnv2",     "deepfm", "custom", "pnn", "mmoe",
                    "ple",  "two_tower", "din",    "sasrec", "hstu"};
}

constexpr bool reads_sequences(ModelType type) {
  return type == ModelType::sasrec || type == ModelType::hstu;
}
constexpr bool retrieves(ModelType type) {
  return type == ModelType::two_tower || reads_sequences(type);
}

/// One entry of `model.graph`, as typed: `NAME: {op: linear, in: x, width: 64}`.
struct NodeSpec {
  std::string name;
  std::string place;                                     ///< "job.yaml:12", for error messages
  std::map<std::string, std::vector<std::string>> keys;  ///< a scalar is a list of one
};

struct CrossSpec {
  int layers = 3;
  int rank = 0;
};

struct ExpertSpec {
  std::vector<int> layers{64};
  int shared = 4;
  // For `ple`:
  int own = 1;  ///< of each task
  int levels = 2;
};

/// Turns a task's output o into slope * o + shift, for predictions but not for the loss.
struct Calibration {
  double slope = 1;
  double shift = 0;
};

struct ModelSpec {
  ModelType type = ModelType::dlrm;
  std::vector<int> bottom;
  std::vector<int> top;
  CrossSpec cross;
  double dropout = 0;
  std::vector<NodeSpec> graph;  ///< for `custom`; the last node is the logit
  std::string place;            ///< of the `model` key
  ExpertSpec experts;
  bool batch_norm = false;
  int copies = 1;     ///< of its layers, which share the tables and learn each on its own
  bool wide = false;  ///< whether a linear model learns beside them
  int bins = 0;       ///< of the ramps of each `quantile` column
  std::map<std::string, Calibration> calibration;  ///< by task
  std::vector<int> tower;                          ///< the hidden layers of both towers
  std::vector<int> attention{80, 40};              ///< those by which `din` weighs an event
  int blocks = 2;
  int heads = 1;
  bool popularity = false;  ///< whether a score starts from that of the item
  double shortcut = 0;      ///< the first weight of the events' running sum in a query
};

}  // namespace sparsedist
