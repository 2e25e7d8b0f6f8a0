// Where values enter the graph: the batch's ids and the tables.

#include "lib/dense/call.hpp"
#include "lib/ops/id_weights.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

/// The one feature that `table`, `column` or both pick out.
Value trace_ids(NodeKeys& keys) {
  const auto fits = [&](const char* key, const std::string& value) {
    return !keys.has(key) || keys.text(key) == value;
  };
  if (keys.has("table")) keys.tracer().table_index(keys.text("table"));
  const std::vector<Feature>& features = keys.tracer().schema().features;
  std::vector<int> matches;
  for (int f = 0; f < std::ssize(features); ++f) {
    if (fits("column", features[f].column) && fits("table", features[f].table))
      matches.push_back(f);
  }
  if (matches.empty())
    throw InputError("no column of ids fits it; a column must be among some table's `columns`");
  if (matches.size() > 1)
    throw InputError("{} columns of ids fit it; give both `table` and `column`", matches.size());
  return feature_ids(keys.tracer(), matches[0]);
}

void ids_forward(const Call& call) {
  call.output_bags() = call.batch().bags(call.node().setting<Named>("feature").index);
}

Value trace_lookup(NodeKeys& keys) {
  const auto pooling = keys.choice<Pooling>("pooling");
  std::optional<Value> weights;
  if (keys.has("weights")) weights = keys.nodes("weights", 1)[0];
  const std::string& table = keys.text("table");
  const Value ids = keys.has("in") ? keys.input(ValueKind::ids) : trace_ids(keys);
  return lookup(table, ids, weights, pooling);
}

Value trace_position_weights(NodeKeys& keys) {
  return learned_vector(keys.tracer(), keys.name(), keys.number<int>("length"), 1);
}

void position_weights_forward(const Call& call) {
  const Matrix y = call.output();
  assign(call.stream, {y}, {const_cast<float*>(call.master(0)), y.rows, y.columns, 0});
}

void position_weights_backward(const Call& call) {
  sum_columns(call.stream, call.master_gradient(0), call.output_gradient(), call.scratch());
}

}  // namespace

extern const OpDef ids_op{"ids", "column: user", trace_ids, ids_forward};
extern const OpDef lookup_op{
    "lookup", "table: user, in: ids, weights: x", trace_lookup, {}, {}, {.is_lookup = true}};
extern const OpDef position_weights_op{"position_weights", "length: 3", trace_position_weights,
                                       position_weights_forward, position_weights_backward};

Value learned_vector(Tracer& tracer, const std::string& name, int width, float start) {
  return tracer.add({.name = name, .op = &position_weights_op, .width = width}, {},
                    {{"weight", {width}, {Initializer::Kind::constant, start}}});
}

Value feature_ids(Tracer& tracer, int feature) {
  const std::string& table = tracer.schema().features[feature].table;
  const std::string& column = tracer.schema().features[feature].column;
  const Named read{fmt::format("{}, as {} reads it", column, table), feature};
  const int space =
      tracer.schema().features[feature].is_of_item ? tracer.item_space() : sample_space;
  return tracer.add({column + ".ids", &ids_op, {{"feature", read}}, ValueKind::ids, 0, space}, {});
}

Value lookup(const std::string& table, Value ids, std::optional<Value> weights,
             std::optional<Pooling> pooling) {
  const int index = ids.tracer().table_index(table);
  const TableSpec& spec = ids.tracer().tables()[index];
  const Pooling chosen = pooling.value_or(spec.pooling);
  std::vector inputs{ids};
  if (weights) {
    expect_kind("`weights`", *weights, ValueKind::dense);
    if (chosen == Pooling::mean) throw InputError("a lookup with weights needs `pooling: sum`");
    inputs.push_back(*weights);
  }
  if (const auto own = weights_of_ids(ids)) inputs.push_back(*own);
  const Settings settings{{"table", Named{table, index}},
                          {"pooling", Named{name_of(chosen), static_cast<int>(chosen)}}};
  return ids.tracer().add({.op = &lookup_op, .settings = settings, .width = spec.dim}, inputs);
}

}  // namespace sparsedist
