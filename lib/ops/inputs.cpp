// Where values enter the graph: the batch's columns and the tables.

#include <algorithm>

#include "lib/dense/call.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {
namespace {

struct DenseColumns : Operation {
  void forward(const Call& call) const override {
    transform_dense(call.stream, call.output(), call.frame.batch().dense(),
                    call.workspace().dense_columns.data());
  }
};

struct FeatureIds : Operation {
  int feature;
  explicit FeatureIds(int index) : feature(index) {}

  void forward(const Call& call) const override {
    call.output_bags() = call.frame.batch().bags(feature);
  }
};

struct PositionWeights : Operation {
  void forward(const Call& call) const override {
    const Matrix y = call.output();
    assign(call.stream, {y}, {const_cast<float*>(call.master(0)), y.rows, y.columns, 0});
  }

  void backward(const Call& call) const override {
    sum_columns(call.stream, call.master_gradient(0), call.output_gradient(),
                call.workspace().scratch);
  }
};

Value ids_of_feature(Tracer& tracer, int index) {
  const Feature& feature = tracer.schema().features[index];
  return tracer.add(
      {.name = feature.column + ".ids",
       .action = fmt::format("ids({}, as {} reads it)", feature.column, feature.table),
       .operation = std::make_shared<FeatureIds>(index),
       .kind = ValueKind::ids},
      {});
}

}  // namespace

Value dense_columns(Tracer& tracer) {
  if (tracer.schema().dense.empty()) throw InputError("the data has no dense columns");
  return tracer.add({.action = "dense",
                     .operation = std::make_shared<DenseColumns>(),
                     .width = static_cast<int>(tracer.schema().dense.size())},
                    {});
}

Value dense_column(Tracer& tracer, const std::string& name) {
  const auto& columns = tracer.schema().dense;
  const auto column = std::ranges::find(columns, name, &DenseColumn::name);
  if (column == columns.end()) throw InputError("'{}' is not a column of data.dense", name);
  return slice(dense_columns(tracer), static_cast<int>(column - columns.begin()), 1);
}

Value feature_ids(Tracer& tracer, const Feature& feature) {
  const auto& features = tracer.schema().features;
  const auto found = std::ranges::find_if(features, [&](const Feature& other) {
    return other.table == feature.table && other.column == feature.column;
  });
  if (found == features.end()) {
    throw InputError("'{}' is not a column of table '{}'", feature.column, feature.table);
  }
  return ids_of_feature(tracer, static_cast<int>(found - features.begin()));
}

Value lookup(const std::string& table, Value ids, const LookupOptions& options) {
  Tracer& tracer = ids.tracer();
  const int index = tracer.table_index(table);
  const TableSpec& spec = tracer.tables()[index];
  const Pooling pooling = options.pooling.value_or(spec.pooling);
  expect_kind("lookup", ids, ValueKind::ids);
  std::vector inputs{ids};
  if (options.weights) {
    expect_kind("`weights`", *options.weights, ValueKind::dense);
    if (pooling == Pooling::mean) throw InputError("a lookup with weights needs `pooling: sum`");
    inputs.push_back(*options.weights);
  }
  return tracer.add({.action = fmt::format("lookup({}, {})", table, name_of(pooling)),
                     .lookup = Lookup{index, pooling},
                     .width = spec.dim},
                    inputs);
}

std::vector<Value> lookup_features(Tracer& tracer) {
  std::vector<Value> vectors;
  for (const Feature& feature : tracer.schema().features) {
    vectors.push_back(
        lookup(feature.table, ids_of_feature(tracer, static_cast<int>(vectors.size()))));
    tracer.name(vectors.back(), feature.column);
  }
  return vectors;
}

Value position_weights(Tracer& tracer, const std::string& name, int length) {
  return tracer.add({.name = name,
                     .action = "position_weights",
                     .operation = std::make_shared<PositionWeights>(),
                     .width = length},
                    {}, {{"weight", {length}, {Initializer::Kind::constant, 1}}});
}

}  // namespace sparsedist
