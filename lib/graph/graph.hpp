#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/kernels/matrix.hpp"
#include "lib/spec/initializer.hpp"
#include "lib/spec/schema.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

class Operation;

/// What a node yields for each sample: a vector, or a bag of ids.
enum class ValueKind { dense, ids };

struct Parameter {
  std::string name;
  std::vector<std::int64_t> shape;  ///< [out] or [out, in]
  Initializer initializer;

  std::int64_t rows() const { return shape.size() == 1 ? 1 : shape.front(); }
  int columns() const { return static_cast<int>(shape.back()); }
  /// In memory. A GPU's fast products need each row of a weight to be aligned.
  int stride() const { return shape.size() == 1 ? columns() : aligned_stride(columns()); }
  std::int64_t size() const { return rows() * columns(); }
  std::int64_t padded_size() const { return rows() * stride(); }
};

/// A lookup's inputs are its ids and, if it has them, their weights.
struct Lookup {
  int table = 0;
  Pooling pooling = Pooling::sum;
};

struct Node {
  std::string name;
  std::string action;  ///< the operation with its settings, such as "linear(relu)"
  std::shared_ptr<const Operation> operation;  ///< null for a lookup, which takes all ranks
  std::optional<Lookup> lookup;
  ValueKind kind = ValueKind::dense;
  int width = 0;
  std::vector<int> inputs;
  std::vector<int> parameters;
  /// The parameter or table that its value depends on; empty if the batch alone decides it.
  std::string depends_on;

  bool is_early() const { return depends_on.empty(); }
};

/// A traced model. Nodes follow their inputs, and the last one is the logit.
struct Graph {
  Schema schema;
  std::vector<TableSpec> tables;
  std::vector<Parameter> parameters;
  std::vector<Node> nodes;

  int logit() const { return static_cast<int>(nodes.size()) - 1; }
  /// Whether a lookup's inputs depend on the batch alone, so that they can travel a step early.
  bool is_hoisted(const Node& lookup) const;
};

/// The nodes, and for each lookup whether its distribution runs early or why it cannot.
std::string describe(const Graph& graph);

}  // namespace sparsedist
