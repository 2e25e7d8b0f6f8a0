#pragma once

#include <algorithm>

#include "lib/graph/op.hpp"
#include "lib/kernels/matrix.hpp"
#include "lib/spec/initializer.hpp"
#include "lib/spec/schema.hpp"
#include "lib/spec/table_spec.hpp"

namespace sparsedist {

/// What a node yields: for each row a vector or a bag of ids, or one loss for all rows.
enum class ValueKind { dense, ids, loss };

/// What the rows of a value stand for.
struct RowSpace {
  /// As in "a row for each sample".
  std::string described() const;

  enum Kind { samples, tokens, items } kind = samples;
  std::string name;
  double rows_per_sample = 1;  ///< the planner's guess, less any draws
  // Of tokens:
  int lengths = -1;  ///< the bag column of a batch that has an id for each
  int times = -1;    ///< the one with their times, if any
  int longest = 0;   ///< of a history; 0 for a list
};

/// Every graph's first space.
inline constexpr int sample_space = 0;

struct Parameter {
  std::string name;
  std::vector<std::int64_t> shape;  ///< [out] or [out, in]
  Initializer initializer;
  bool is_trained = true;  ///< or else it is a statistic that its op keeps

  std::int64_t rows() const { return shape.size() == 1 ? 1 : shape.front(); }
  int columns() const { return static_cast<int>(shape.back()); }
  /// In memory. A GPU's fast products need each row of a weight to be aligned.
  int stride() const { return shape.size() == 1 ? columns() : aligned_stride(columns()); }
  std::int64_t size() const { return rows() * columns(); }
  std::int64_t padded_size() const { return rows() * stride(); }
};

struct Node {
  std::string name;
  const OpDef* op = nullptr;
  Settings settings;
  ValueKind kind = ValueKind::dense;
  int width = 0;
  int space = sample_space;
  std::vector<int> inputs;
  std::vector<int> parameters;
  /// The parameter or table that its value depends on; empty if the batch alone decides it.
  std::string depends_on;
  std::vector<double> constants;  ///< what its settings and the schema imply, for its kernel

  bool is_early() const { return depends_on.empty(); }
  /// Then its inputs are its ids and, if it has them, dense weights and the ids' own weights.
  bool is_lookup() const { return op->traits.is_lookup; }
  int table() const { return setting<Named>("table").index; }
  /// The op with its settings, such as "linear(relu)".
  std::string label() const;

  template <class T>
  const T& setting(std::string_view key) const {
    return std::get<T>(std::ranges::find(settings, key, &Setting::key)->value);
  }
};

/// A traced model. Nodes follow their inputs.
struct Graph {
  Schema schema;
  std::vector<TableSpec> tables;
  std::vector<Parameter> parameters;
  std::vector<Node> nodes;
  std::vector<RowSpace> spaces{{}};
  /// A node for each task. After that of retrieval come its query's and its item's.
  std::vector<Named> outputs;
  std::vector<Named> losses;  ///< nodes, by their tasks' names

  /// Whether a lookup's inputs depend on the batch alone, so that they can travel a step early.
  bool is_hoisted(const Node& lookup) const;
};

/// The nodes, and for each lookup whether its distribution runs early or why it cannot.
std::string describe(const Graph& graph);

}  // namespace sparsedist
