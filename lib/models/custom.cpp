#include "lib/models/custom.hpp"

#include <ranges>

#include "lib/ops/node_keys.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

Value read_dense(NodeKeys& keys) {
  if (!keys.has("columns")) return dense_columns(keys.tracer());
  std::vector<Value> columns;
  for (const std::string& name : keys.texts("columns"))
    columns.push_back(dense_column(keys.tracer(), name));
  return concat(columns);
}

/// The one feature that `table`, `column` or both pick out.
Value read_ids(NodeKeys& keys) {
  const auto fits = [&](const char* key, const std::string& value) {
    return !keys.has(key) || keys.text(key) == value;
  };
  if (keys.has("table")) keys.tracer().table_index(keys.text("table"));
  std::vector<Feature> matches;
  for (const Feature& feature : keys.tracer().schema().features) {
    if (fits("column", feature.column) && fits("table", feature.table)) matches.push_back(feature);
  }
  if (matches.empty())
    throw InputError("no column of ids fits it; a column must be among some table's `columns`");
  if (matches.size() > 1)
    throw InputError("{} columns of ids fit it; give both `table` and `column`", matches.size());
  return feature_ids(keys.tracer(), matches[0]);
}

Value read_lookup(NodeKeys& keys) {
  LookupOptions options{.pooling = keys.choice<Pooling>("pooling")};
  if (keys.has("weights")) options.weights = keys.nodes("weights", 1)[0];
  const std::string& table = keys.text("table");
  return lookup(table, keys.has("in") ? keys.input() : read_ids(keys), options);
}

Value read_linear(NodeKeys& keys) {
  return linear(keys.name(), keys.input(), keys.number<int>("width"),
                keys.choice<Activation>("activation").value_or(Activation::none));
}

Value read_cross(NodeKeys& keys) {
  const auto in = keys.nodes("in", 2);
  return cross(keys.name(), in[0], in[1], keys.number<int>("rank"));
}

Value read_cross_ids(NodeKeys& keys) {
  const auto in = keys.nodes("in", 2);
  return cross_ids(in[0], in[1]);
}

const std::map<std::string, Value (*)(NodeKeys&)>& operations_by_name() {
  static const std::map<std::string, Value (*)(NodeKeys&)> operations{
      {"dense", read_dense},
      {"ids", read_ids},
      {"fold", [](NodeKeys& k) { return fold(k.input(), k.number<std::int64_t>("modulus")); }},
      {"truncate",
       [](NodeKeys& k) { return truncate(k.input(), k.number<std::int64_t>("length")); }},
      {"cross_ids", read_cross_ids},
      {"bucketize",
       [](NodeKeys& k) { return bucketize(k.input(), k.numbers<float>("boundaries")); }},
      {"lookup", read_lookup},
      {"position_weights",
       [](NodeKeys& k) { return position_weights(k.tracer(), k.name(), k.number<int>("length")); }},
      {"linear", read_linear},
      {"cross", read_cross},
      {"layer_norm", [](NodeKeys& k) { return layer_norm(k.name(), k.input()); }},
      {"dropout",
       [](NodeKeys& k) { return dropout(k.name(), k.input(), k.number<double>("rate")); }},
      {"relu", [](NodeKeys& k) { return activation(k.input(), Activation::relu); }},
      {"sigmoid", [](NodeKeys& k) { return activation(k.input(), Activation::sigmoid); }},
      {"tanh", [](NodeKeys& k) { return activation(k.input(), Activation::tanh); }},
      {"concat", [](NodeKeys& k) { return concat(k.nodes("in")); }},
      {"slice",
       [](NodeKeys& k) { return slice(k.input(), k.number<int>("from"), k.number<int>("width")); }},
      {"sum", [](NodeKeys& k) { return sum(k.nodes("in")); }},
      {"product", [](NodeKeys& k) { return product(k.nodes("in")); }},
      {"dot", [](NodeKeys& k) { return dot_interaction(k.nodes("in")); }},
      {"fm", [](NodeKeys& k) { return fm_interaction(k.nodes("in")); }},
  };
  return operations;
}

Value read_node(NodeKeys& keys) {
  const auto& operations = operations_by_name();
  const auto operation = operations.find(keys.text("op"));
  if (operation == operations.end()) {
    throw InputError("unknown op '{}'; the ops are {}", keys.text("op"),
                     fmt::join(std::views::keys(operations), ", "));
  }
  const Value value = operation->second(keys);
  keys.refuse_unknown_keys();
  return value;
}

template <class F>
auto blaming(const NodeSpec& node, const F& f) {
  try {
    return f();
  } catch (const InputError& error) {
    throw InputError("{}{}node '{}': {}", node.place, node.place.empty() ? "" : ": ", node.name,
                     error.what());
  }
}

}  // namespace

std::set<std::string> trace_node(Tracer& tracer, const NodeSpec& node,
                                 std::map<std::string, Value>& nodes) {
  NodeKeys keys(tracer, node, nodes);
  const Value value = blaming(node, [&] { return read_node(keys); });
  tracer.name(value, node.name);
  nodes.emplace(node.name, value);
  return keys.used_nodes();
}

Graph trace_custom_model(const ModelSpec& spec, const Schema& schema,
                         const std::vector<TableSpec>& tables) {
  if (spec.graph.empty()) throw InputError("{}: a custom model needs `graph`", spec.place);
  Tracer tracer(schema, tables);
  std::map<std::string, Value> nodes;
  std::set<std::string> used{spec.graph.back().name};
  for (const NodeSpec& node : spec.graph) {
    used.merge(trace_node(tracer, node, nodes));
  }
  for (const NodeSpec& node : spec.graph) {
    blaming(node, [&] {
      if (!used.contains(node.name))
        throw InputError("no node uses it, and only the last node is the logit");
    });
  }
  const NodeSpec& last = spec.graph.back();
  return blaming(last, [&] { return std::move(tracer).finish(nodes.at(last.name)); });
}

}  // namespace sparsedist
