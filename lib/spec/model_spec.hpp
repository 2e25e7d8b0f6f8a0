#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"

namespace sparsedist {

enum class ModelType { dlrm, dcnv2, deepfm, custom };
constexpr auto names(ModelType) { return std::array{"dlrm", "dcnv2", "deepfm", "custom"}; }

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

struct ModelSpec {
  ModelType type = ModelType::dlrm;
  std::vector<int> bottom;
  std::vector<int> top;
  CrossSpec cross;
  double dropout = 0;
  std::vector<NodeSpec> graph;  ///< for `custom`; the last node is the logit
  std::string place;            ///< of the `model` key
};

}  // namespace sparsedist
