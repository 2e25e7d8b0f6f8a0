#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/data/schema.hpp"
#include "lib/embedding/table_spec.hpp"

namespace sparsedist {

class Operation;

/// What a node yields for each sample.
enum class ValueKind {
  dense,   ///< a vector
  ids,     ///< a bag of ids
  weights  ///< a number for each id of a bag
};

struct Initializer {
  enum class Kind { constant, uniform, normal } kind = Kind::constant;
  float scale = 0;  ///< the value, the bound or the deviation
};

struct Parameter {
  std::string name;
  std::vector<std::int64_t> shape;
  Initializer initializer;

  std::int64_t size() const { return shape.size() == 1 ? shape[0] : shape[0] * shape[1]; }
};

struct Node {
  std::string name;
  std::shared_ptr<const Operation> operation;
  ValueKind kind = ValueKind::dense;
  int width = 0;
  std::vector<int> inputs;
  std::vector<int> parameters;
  /// Why its value cannot be computed from the batch alone; empty if it can.
  std::string late_because;

  bool is_early() const { return late_because.empty(); }
};

/// A traced model. Nodes follow their inputs, and the last one is the logit.
struct Graph {
  Schema schema;
  std::vector<TableSpec> tables;
  std::vector<Parameter> parameters;
  std::vector<Node> nodes;
};

/// The nodes, and for each lookup whether its distribution runs early or why it cannot.
std::string describe(const Graph& graph);

}  // namespace sparsedist
