#include "lib/models/models.hpp"

#include "lib/ops/ops.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Layers NAME.0, NAME.1, ... All but the last have a ReLU and dropout.
Value mlp(const std::string& name, Value x, const std::vector<int>& widths, Activation last,
          double dropout_rate) {
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const std::string layer = fmt::format("{}.{}", name, i);
    const bool is_last = i + 1 == widths.size();
    x = linear(layer, x, widths[i], is_last ? last : Activation::relu);
    if (!is_last) x = dropout(layer + ".dropout", x, dropout_rate);
  }
  return x;
}

/// The dense columns' embedding, if there are any, and then each feature's pooled vector.
std::vector<Value> fields(Tracer& tracer, const ModelSpec& spec) {
  const bool has_dense = !tracer.schema().dense.empty();
  if (has_dense == spec.bottom.empty()) {
    throw InputError("{}", has_dense
                               ? "the data has dense columns, so `bottom` must list layer widths"
                               : "the data has no dense columns, so there can be no `bottom`");
  }
  std::vector<Value> all;
  if (has_dense)
    all.push_back(
        mlp("bottom", dense_columns(tracer), spec.bottom, Activation::relu, spec.dropout));
  for (int f = 0; const Feature& feature : tracer.schema().features) {
    all.push_back(lookup(feature.table, feature_ids(tracer, f++)));
    tracer.name(all.back(), feature.column);
  }
  if (all.empty())
    throw InputError("it has nothing to learn from: name some tables or dense columns");
  return all;
}

Value top(Value x, const ModelSpec& spec) {
  if (spec.top.empty() || spec.top.back() != 1)
    throw InputError("`top` must end in a layer of width 1");
  return mlp("top", x, spec.top, Activation::none, spec.dropout);
}

Value dlrm(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Value> x = fields(tracer, spec);
  if (x.size() == 1) return top(x[0], spec);  // nothing to pair it with
  const Value dots = dot_interaction(x);
  return top(spec.bottom.empty() ? dots : concat({x[0], dots}), spec);
}

Value dcnv2(Tracer& tracer, const ModelSpec& spec) {
  const Value z0 = concat(fields(tracer, spec));
  Value z = z0;
  for (int layer = 0; layer < spec.cross.layers; ++layer)
    z = cross(fmt::format("cross.{}", layer), z0, z, spec.cross.rank);
  return top(z, spec);
}

/// A weight for each dense column, and one for each id in a table of width 1 beside its own.
std::vector<Value> first_order_terms(Tracer& tracer) {
  const auto linear_name = [](const std::string& table) { return table + ".linear"; };
  for (TableSpec table : std::vector(tracer.tables())) {
    table.name = linear_name(table.name);
    table.dim = 1;
    tracer.add_table(std::move(table));
  }
  std::vector<Value> terms;
  if (!tracer.schema().dense.empty()) terms.push_back(linear("linear", dense_columns(tracer), 1));
  for (int f = 0; const Feature& feature : tracer.schema().features)
    terms.push_back(lookup(linear_name(feature.table), feature_ids(tracer, f++)));
  return terms;
}

Value deepfm(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Value> x = fields(tracer, spec);
  std::vector<Value> terms = first_order_terms(tracer);
  if (x.size() > 1) terms.push_back(fm_interaction(x));
  terms.push_back(top(concat(x), spec));
  return sum(terms);
}

}  // namespace

Graph trace_model(const ModelSpec& spec, const Schema& schema,
                  const std::vector<TableSpec>& tables) {
  if (spec.type == ModelType::custom) return trace_custom_model(spec, schema, tables);
  const auto model = spec.type == ModelType::dlrm    ? dlrm
                     : spec.type == ModelType::dcnv2 ? dcnv2
                                                     : deepfm;
  try {
    Tracer tracer(schema, tables);
    const Value logit = model(tracer, spec);
    return std::move(tracer).finish({logit});
  } catch (const InputError& error) {
    throw InputError("{}{}model {}: {}", spec.place, spec.place.empty() ? "" : ": ",
                     name_of(spec.type), error.what());
  }
}

}  // namespace sparsedist
