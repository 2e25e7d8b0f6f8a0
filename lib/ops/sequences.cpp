// Operations that go from samples to the tokens of their sequences, and back.

#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"
#include "lib/ops/sequence_ops.hpp"

namespace sparsedist {
namespace {

Value trace_tokens(NodeKeys& keys) {
  const Value ids = keys.input(ValueKind::ids);
  return keys.has("like") ? tokens(ids, keys.nodes("like", 1)[0]) : tokens(ids);
}

void expect_same_lengths(const Batch& batch, const Named& column, const RowSpace& space) {
  for (std::int64_t b = 0; b < batch.samples; ++b) {
    const std::int64_t own = batch.length(column.index, b), wanted = batch.length(space.lengths, b);
    if (own == wanted) continue;
    throw InputError(
        "sample {}: the list {} has {} ids, but it must be as long as {}, which has {}",
        batch.rows[b] + 1, column.name, own, space.name, wanted);
  }
}

void tokens_forward(const Call& call) {
  const StagedBatch& batch = call.frame.batch();
  const Named& lengths = call.node().setting<Named>("lengths");
  expect_same_lengths(batch.on_host(), lengths, call.space());
  const bool is_counted = call.node().setting<std::int64_t>("counted") != 0;
  call.output_bags() =
      bags_of_tokens(call.stream, call.bag_storage(), call.input_bags(0),
                     is_counted ? batch.bags(lengths.index) : Bags{}, call.rows().count);
}

Value trace_repeat(NodeKeys& keys) {
  const Value x = keys.input();
  return repeat(x, keys.nodes("like", 1)[0]);
}

void repeat_forward(const Call& call) {
  spread_to_tokens(call.stream, {call.tokens()}, {call.output()}, call.input(0));
}

void repeat_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    pool_tokens(call.stream, {call.tokens()}, *dx, call.output_gradient());
}

Value trace_pool(NodeKeys& keys) {
  const Value x = keys.input();
  const Reduction by = keys.choice<Reduction>("by").value_or(Reduction::sum);
  return keys.has("weights") ? pool(x, by, keys.nodes("weights", 1)[0]) : pool(x, by);
}

TokenShares shares_of(const Call& call) {
  return {call.input_tokens(0), Reduction{call.node().setting<Named>("by").index},
          call.inputs() > 1 ? call.input(1) : Matrix{}};
}

void pool_forward(const Call& call) {
  pool_tokens(call.stream, shares_of(call), {call.output()}, call.input(0));
}

void pool_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    spread_to_tokens(call.stream, shares_of(call), *dx, call.output_gradient());
  if (const auto dw = call.inputs() > 1 ? call.input_gradient(1) : std::nullopt)
    pooling_weights_backward(call.stream, shares_of(call), *dw, call.output_gradient(),
                             call.input(0));
}

void running_sum_forward(const Call& call) {
  sum_tokens_so_far(call.stream, call.tokens(), {call.output()}, call.input(0));
}

void running_sum_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    sum_tokens_so_far_backward(call.stream, call.tokens(), *dx, call.output_gradient());
}

void softmax_forward(const Call& call) {
  softmax_tokens(call.stream, call.tokens(), call.output(), call.input(0));
}

void softmax_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    softmax_tokens_backward(call.stream, call.tokens(), *dx, call.output_gradient(), call.output());
}

Value trace_positions(NodeKeys& keys) {
  const Value x = keys.input();
  expect_tokens("positions", x);
  const int length = keys.number_or("length", usual_length(x));
  return positions(keys.name(), x, length, keys.number_or("scale", 1.0));
}

void positions_forward(const Call& call) {
  Matrix places = call.weight(0);
  places.data = call.statistic(0);
  places.precision = Precision::fp32;
  add_places(call.stream, call.tokens(), call.output(), call.input(0),
             static_cast<float>(call.node().setting<double>("scale")), places);
}

void positions_backward(const Call& call) {
  sum_by_place(call.stream, call.tokens(), call.weight_gradient(0), call.output_gradient());
  if (const auto dx = call.input_gradient(0)) {
    scale(call.stream, *dx, call.output_gradient(),
          static_cast<float>(call.node().setting<double>("scale")));
  }
}

void expect_one_column(std::string_view what, Value value) {
  expect_kind(what, value, ValueKind::dense);
  if (value.width() == 1) return;
  throw InputError("{} needs one column, but '{}' has {}", what, value.node().name, value.width());
}

/// The space of a column's own tokens.
int space_of_tokens(Tracer& tracer, int feature) {
  const std::vector<Feature>& features = tracer.schema().features;
  const Feature& own = features[feature];
  const double most_ids = tracer.tables()[tracer.table_index(own.table)].ids_per_sample *
                          std::ranges::count(features, own.table, &Feature::table);
  if (!own.is_history())
    return tracer.space({RowSpace::tokens, "the list " + own.column, most_ids, feature});
  const int length = own.history.length;
  const Feature& first =
      *std::ranges::find(features, length, [](auto& one) { return one.history.length; });
  return tracer.space({RowSpace::tokens, "the history " + first.column,
                       std::min<double>(most_ids, length), first.history.counts,
                       first.history.times, length});
}

}  // namespace

extern const OpDef tokens_op{"tokens",       "in: ids", trace_tokens,
                             tokens_forward, {},        {.sets_space = true}};
extern const OpDef repeat_op{"repeat",       "in: x, like: steps", trace_repeat,
                             repeat_forward, repeat_backward,      {.sets_space = true}};
extern const OpDef pool_op{"pool",        "in: steps, by: mean, weights: marks",
                           trace_pool,    pool_forward,
                           pool_backward, {.sets_space = true}};
extern const OpDef running_sum_op{"running_sum", "in: steps",
                                  [](NodeKeys& keys) { return running_sum(keys.input()); },
                                  running_sum_forward, running_sum_backward};
extern const OpDef softmax_op{"softmax", "in: marks",
                              [](NodeKeys& keys) { return softmax(keys.input()); }, softmax_forward,
                              softmax_backward};
extern const OpDef positions_op{"positions", "in: steps, length: 3, scale: 2", trace_positions,
                                positions_forward, positions_backward};

void expect_tokens(std::string_view operation, Value value) {
  if (value.space().kind == RowSpace::tokens) return;
  throw InputError("{} needs a row for each token, but '{}' has {}", operation, value.node().name,
                   value.space().described());
}

int usual_length(Value sequence) {
  return sequence.space().longest > 0 ? sequence.space().longest : 256;
}

Value tokens(Value ids, std::optional<Value> like) {
  Tracer& tracer = ids.tracer();
  if (ids.node().op->name != "ids" || ids.node().space != sample_space)
    throw InputError("tokens needs a column of the samples, which '{}' is not", ids.node().name);
  if (like) expect_tokens("`like`", *like);
  const int index = ids.node().setting<Named>("feature").index;
  const Feature& feature = tracer.schema().features[index];
  const Named lengths{feature.column, feature.is_history() ? feature.history.counts : index};
  return tracer.add(
      {.op = &tokens_op,
       .settings = {{"lengths", lengths}, {"counted", std::int64_t{feature.is_history()}}},
       .kind = ValueKind::ids,
       .space = like ? like->node().space : space_of_tokens(tracer, index)},
      {ids});
}

Value repeat(Value x, Value like) {
  expect_tokens("`like`", like);
  if (x.node().space != sample_space) {
    throw InputError("repeat needs a row for each sample, but '{}' has {}", x.node().name,
                     x.space().described());
  }
  return x.tracer().add({.op = &repeat_op, .width = x.width(), .space = like.node().space}, {x});
}

Value pool(Value x, Reduction by, std::optional<Value> weights) {
  expect_tokens("pool", x);
  std::vector inputs{x};
  if (weights) {
    expect_one_column("`weights`", inputs.emplace_back(*weights));
    expect_one_space("pool", inputs);
  }
  const Named how{name_of(by), static_cast<int>(by)};
  return x.tracer().add({.op = &pool_op, .settings = {{"by", how}}, .width = x.width()}, inputs);
}

Value running_sum(Value x) {
  expect_tokens("running_sum", x);
  return x.tracer().add({.op = &running_sum_op, .width = x.width()}, {x});
}

Value softmax(Value x) {
  expect_tokens("softmax", x);
  expect_one_column("softmax", x);
  return x.tracer().add({.op = &softmax_op, .width = 1}, {x});
}

Value positions(const std::string& name, Value x, int length, double scale) {
  expect_length(length);
  const Initializer start{Initializer::Kind::normal, static_cast<float>(1 / std::sqrt(x.width()))};
  return x.tracer().add(
      {.name = name, .op = &positions_op, .settings = {{"scale", scale}}, .width = x.width()}, {x},
      {{"weight", {length, x.width()}, start}});
}

}  // namespace sparsedist
