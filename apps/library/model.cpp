// Each operation is one node of a custom graph; its OpDef in lib/ops reads the keys.

#include <sparsedist/model.hpp>

#include "apps/library/recording.hpp"
#include "lib/spec/activation.hpp"
#include "mpi/error.hpp"

namespace sparsedist::v1 {
namespace {

using Texts = std::vector<std::string>;

template <class Scalar>
Texts text(const Scalar& scalar) {
  return {fmt::format("{}", scalar)};
}

Texts text(Activation function) { return {name_of(static_cast<sparsedist::Activation>(function))}; }
Texts text(Pooling pooling) { return {name_of(static_cast<sparsedist::Pooling>(pooling))}; }

Value node(const std::string& op, const std::vector<Value>& inputs, Recording::Keys keys = {},
           const std::optional<std::string>& name = {}) {
  if (inputs.empty()) throw InputError("{} needs inputs, but has none", op);
  Recording& recording = Recording::of(inputs[0]);
  keys["in"] = recording.names(inputs);
  return recording.add(op, name, std::move(keys));
}

Value any_op(Recording& recording, const std::string& op, Recording::Keys keys,
             const OpKeys& given) {
  std::optional<std::string> name;
  for (const auto& [key, setting] : given) {
    const Texts texts = recording.texts(setting);
    if (key == "op" || key == "in") throw InputError("{}: `{}` is an argument, not a key", op, key);
    if (key != "name") {
      keys[key] = texts;
    } else if (texts.size() == 1) {
      name = texts[0];
    } else {
      throw InputError("{}: `name` takes one value, not {}", op, texts.size());
    }
  }
  return recording.add(op, name, std::move(keys));
}

}  // namespace

int Value::width() const { return Recording::of(*this).width(*this); }

std::vector<std::string> Tracer::dense_names() const {
  Texts all;
  for (const DenseColumn& column : recording_->schema().dense) all.push_back(column.name);
  return all;
}

std::vector<Feature> Tracer::features() const {
  std::vector<Feature> all;
  for (const auto& one : recording_->schema().features)
    all.push_back({one.table, one.column, one.is_history(), one.is_of_item});
  return all;
}

std::vector<TaskInfo> Tracer::tasks() const {
  std::vector<TaskInfo> all;
  for (const TaskSpec& task : recording_->schema().tasks) all.push_back({task.name, task.width()});
  return all;
}

Value dense_columns(Tracer& tracer) { return Recording::of(tracer).add("dense", {}, {}); }

Value dense_column(Tracer& tracer, const std::string& name) {
  return Recording::of(tracer).add("dense", {}, {{"columns", text(name)}});
}

Value feature_ids(Tracer& tracer, const Feature& feature) {
  return Recording::of(tracer).add(
      "ids", {}, {{"table", text(feature.table)}, {"column", text(feature.column)}});
}

Value fold(const Value& ids, std::int64_t modulus) {
  return node("fold", {ids}, {{"modulus", text(modulus)}});
}

Value truncate(const Value& ids, std::int64_t length) {
  return node("truncate", {ids}, {{"length", text(length)}});
}

Value cross_ids(const Value& a, const Value& b) { return node("cross_ids", {a, b}); }

Value bucketize(const Value& x, const std::vector<float>& boundaries) {
  Texts texts;
  for (const float boundary : boundaries) texts.push_back(text(boundary)[0]);
  return node("bucketize", {x}, {{"boundaries", texts}});
}

Value lookup(const std::string& table, const Value& ids, const LookupOptions& options) {
  Recording::Keys keys{{"table", text(table)}};
  if (options.weights) keys["weights"] = Recording::of(ids).names({*options.weights});
  if (options.pooling) keys["pooling"] = text(*options.pooling);
  return node("lookup", {ids}, std::move(keys));
}

std::vector<Value> lookup_features(Tracer& tracer) {
  std::vector<Value> vectors;
  for (const Feature& feature : tracer.features()) {
    vectors.push_back(lookup(feature.table, feature_ids(tracer, feature)));
  }
  return vectors;
}

Value position_weights(Tracer& tracer, const std::string& name, int length) {
  return Recording::of(tracer).add("position_weights", name, {{"length", text(length)}});
}

Value linear(const std::string& name, const Value& x, int width, Activation function) {
  return node("linear", {x}, {{"width", text(width)}, {"activation", text(function)}}, name);
}

Value cross(const std::string& name, const Value& x0, const Value& x, int rank) {
  return node("cross", {x0, x}, {{"rank", text(rank)}}, name);
}

Value layer_norm(const std::string& name, const Value& x) {
  return node("layer_norm", {x}, {}, name);
}

Value dropout(const std::string& name, const Value& x, double rate) {
  return node("dropout", {x}, {{"rate", text(rate)}}, name);
}

Value activation(const Value& x, Activation function) {
  return function == Activation::none ? x : node(text(function)[0], {x});
}

Value concat(const std::vector<Value>& parts) { return node("concat", parts); }

Value slice(const Value& x, int first_column, int width) {
  return node("slice", {x}, {{"from", text(first_column)}, {"width", text(width)}});
}

Value sum(const std::vector<Value>& terms) { return node("sum", terms); }
Value product(const std::vector<Value>& factors) { return node("product", factors); }
Value dot_interaction(const std::vector<Value>& vectors) { return node("dot", vectors); }
Value fm_interaction(const std::vector<Value>& vectors) { return node("fm", vectors); }

Value op(const std::string& name, const std::vector<Value>& inputs, const OpKeys& keys) {
  if (inputs.empty()) throw InputError("{} needs inputs, or the tracer in their place", name);
  Recording& recording = Recording::of(inputs[0]);
  return any_op(recording, name, {{"in", recording.names(inputs)}}, keys);
}

Value op(const std::string& name, Tracer& tracer, const OpKeys& keys) {
  return any_op(Recording::of(tracer), name, {}, keys);
}

}  // namespace sparsedist::v1
