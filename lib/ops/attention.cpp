#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"
#include "lib/ops/sequence_ops.hpp"

namespace sparsedist {
namespace {

Value trace_attention(NodeKeys& keys) {
  const std::vector<Value> in = keys.nodes("in", 3);
  AttentionSpec spec{keys.number_or("heads", 1),
                     keys.choice<Weighting>("weighting").value_or(Weighting::softmax),
                     keys.number_or("dropout", 0.0)};
  if (keys.has("length")) expect_length(spec.length = keys.number<int>("length"));
  return attention(keys.name(), in[0], in[1], in[2], spec);
}

Attention attention_of(const Call& call) {
  const Node& node = call.node();
  const auto length = static_cast<int>(node.setting<std::int64_t>("length"));
  Attention all{call.tokens(),
                call.input(0),
                call.input(1),
                call.input(2),
                static_cast<int>(node.setting<std::int64_t>("heads")),
                Weighting{node.setting<Named>("weighting").index}};
  if (all.weighting == Weighting::softmax) {
    all.logit_scale = static_cast<float>(std::sqrt(1.0 * all.heads / all.keys.columns));
  } else {
    all.output_scale = 1.F / static_cast<float>(std::max(length, 1));
  }
  if (length > 0) {
    all.by_distance = call.master(0);
    all.distances = length;
  }
  if (node.parameters.size() > 1) {
    all.by_age = call.master(1);
    all.times = call.frame.batch().bags(call.space().times);
  }
  if (call.workspace().is_training)
    all.dropout = static_cast<float>(node.setting<double>("dropout"));
  all.random = Random(call.workspace().seed, node.setting<std::string>("key"));
  all.step = call.frame.step_on_device();
  return all;
}

void attention_forward(const Call& call) {
  attend(call.stream, attention_of(call), call.output(), call.scratch());
}

void attention_backward(const Call& call) {
  const auto to_input = [&](int i) { return call.input_gradient(i).value_or(Target{}); };
  const auto to_bias = [&](int i) {
    return i < std::ssize(call.node().parameters) ? call.master_gradient(i) : nullptr;
  };
  attend_backward(call.stream, attention_of(call),
                  {to_input(0), to_input(1), to_input(2), to_bias(0), to_bias(1)},
                  call.output_gradient(), call.output(), call.scratch());
}

void expect_heads(Value x, int heads) {
  if (x.width() % heads == 0 && x.width() / heads <= widest_head) return;
  throw InputError("a width of {} does not divide into {} head(s) of at most {}; change `heads`",
                   x.width(), heads, widest_head);
}

/// Uniform, with this deviation and no bias to speak of.
LayerStart spread_by(double deviation, bool has_bias = true) {
  return {static_cast<float>(std::sqrt(3) * deviation), 0, has_bias};
}

template <Value (*Block)(const std::string&, Value, int, double)>
Value trace_block(NodeKeys& keys) {
  const Value x = keys.input();
  expect_tokens(keys.op().name, x);
  const int heads = keys.number_or("heads", 1);
  return Block(keys.name(), x, heads, keys.number_or("dropout", 0.0));
}

}  // namespace

extern const OpDef attention_op{"attention", "in: [steps, steps, steps], heads: 2, length: 2",
                                trace_attention, attention_forward, attention_backward};
extern const OpDef sasrec_block_op{"sasrec_block", "in: steps, heads: 2",
                                   trace_block<sasrec_block>};
extern const OpDef hstu_block_op{"hstu_block", "in: steps, heads: 2", trace_block<hstu_block>};

Value attention(const std::string& name, Value queries, Value keys, Value values,
                const AttentionSpec& spec) {
  expect_one_width("attention", {queries, keys});
  expect_vectors("attention", {values});
  expect_tokens("attention", queries);
  expect_positive("`heads`", spec.heads);
  expect_heads(keys, spec.heads);
  expect_heads(values, spec.heads);
  expect_dropout_rate(spec.dropout);

  const Initializer small{Initializer::Kind::normal, 0.02F};
  std::vector<Parameter> biases;
  if (spec.length > 0) biases.push_back({"by_distance", {spec.length}, small});
  if (spec.length > 0 && queries.space().times >= 0)
    biases.push_back({"by_age", {age_buckets}, small});
  Tracer& tracer = queries.tracer();
  const Settings settings{
      {"key", tracer.prefix() + name},
      {"heads", spec.heads},
      {"weighting", Named{name_of(spec.weighting), static_cast<int>(spec.weighting)}},
      {"dropout", spec.dropout},
      {"length", spec.length}};
  return tracer.add({name, &attention_op, settings, ValueKind::dense, values.width()},
                    {queries, keys, values}, std::move(biases));
}

Value sasrec_block(const std::string& name, Value x, int heads, double dropout_rate) {
  constexpr double epsilon = 1e-8;
  const int width = x.width();
  const auto layer = [&](const char* part, Value in, double variance, Activation function = {}) {
    return linear(name + part, in, width, function, spread_by(std::sqrt(variance / width)));
  };
  const Value z = plain_layer_norm(x, epsilon);
  const Value queries = layer(".queries", z, 0.5), values = layer(".values", x, 0.5);
  // A bias of the keys would shift all of a query's logits alike.
  const Value keys = linear(name + ".keys", x, width, {}, spread_by(std::sqrt(0.5 / width), false));
  const Value mixed = attention(name + ".attention", queries, keys, values,
                                {.heads = heads, .dropout = dropout_rate});
  const Value f = plain_layer_norm(sum({z, layer(".out", mixed, 1)}), epsilon);
  const Value inner =
      dropout(name + ".inner.dropout", layer(".inner", f, 1, Activation::relu), dropout_rate);
  return sum({f, dropout(name + ".outer.dropout", layer(".outer", inner, 1), dropout_rate)});
}

Value hstu_block(const std::string& name, Value x, int heads, double dropout_rate) {
  constexpr double epsilon = 1e-6;
  const int width = x.width();
  const Value z = plain_layer_norm(x, epsilon);
  const auto part = [&](const char* which) {
    return silu(linear(name + which, z, width, Activation::none, spread_by(0.02, false)));
  };
  const Value gates = part(".gates"), values = part(".values"), queries = part(".queries"),
              keys = part(".keys");
  const Value mixed = attention(name + ".attention", queries, keys, values,
                                {heads, Weighting::silu, 0, usual_length(x)});
  const Value gated =
      dropout(name + ".dropout", product({gates, plain_layer_norm(mixed, epsilon)}), dropout_rate);
  return sum({x, linear(name + ".out", gated, width, Activation::none,
                        spread_by(std::sqrt(1.0 / width)))});
}

}  // namespace sparsedist
