#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "lib/graph/graph.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

class Tracer;

/// A symbol for what a node will yield. Operations make and take them.
class Value {
 public:
  Value(Tracer& tracer, int index) : tracer_(&tracer), index_(index) {}

  Tracer& tracer() const { return *tracer_; }
  int index() const { return index_; }
  const Node& node() const;
  int width() const { return node().width; }
  const RowSpace& space() const;

 private:
  Tracer* tracer_;
  int index_;
};

/// Records the graph of a model function.
class Tracer {
 public:
  static constexpr int widest = 1 << 20;

  Tracer(Schema schema, std::vector<TableSpec> tables);

  const Schema& schema() const { return graph_.schema; }
  const std::vector<TableSpec>& tables() const { return graph_.tables; }
  const Node& node(int index) const { return graph_.nodes[index]; }

  const std::vector<RowSpace>& spaces() const { return graph_.spaces; }
  /// The number of the space with this one's kind and lengths, which is added if need be.
  int space(const RowSpace& wanted);
  int item_space();

  int table_index(const std::string& name) const;
  /// A table that the job does not list, such as one of first-order weights.
  void add_table(TableSpec table);

  /// Adds a node. One without parameters that repeats an earlier node is that node.
  /// Each parameter's name is appended to the node's.
  Value add(Node node, const std::vector<Value>& inputs, std::vector<Parameter> parameters = {});
  /// Goes before the names of the layers added from now on.
  void set_prefix(std::string prefix) { prefix_ = std::move(prefix); }
  const std::string& prefix() const { return prefix_; }
  /// Names a node that its operation left unnamed.
  void name(Value value, const std::string& name);

  /// The nodes that lead to the outputs, one for each task, and to their losses.
  Graph finish(const std::vector<Value>& outputs,
               const std::map<std::string, Calibration>& calibration = {}) &&;

 private:
  void add_losses(Value output, int task, double share);
  void add_retrieval(Value output);
  int handed_to_model(int input);
  int append(Node node);

  Graph graph_;
  std::string prefix_;
  std::set<std::string> parameter_names_;
  std::map<std::tuple<std::string_view, Settings, int, int, std::vector<int>>, int> repeatable_;
};

inline const Node& Value::node() const { return tracer_->node(index_); }
inline const RowSpace& Value::space() const { return tracer_->spaces()[node().space]; }

}  // namespace sparsedist
