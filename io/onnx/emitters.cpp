#include "io/onnx/emitters.hpp"

#include <algorithm>

#include "lib/kernels/batch_norm.hpp"
#include "lib/kernels/row_norms.hpp"

namespace sparsedist::exporting {
namespace {

Tensor emit_linear(const Emission& at) {
  Tensor y = at.input(0).op("MatMul", {at.parameter(0).transposed({1, 0})});
  if (at.node.parameters.size() > 1) y = y + at.parameter(1);
  return at.node.settings.empty() ? y : y.op("Relu");
}

Tensor emit_sum(const Emission& at) {
  const std::vector<Tensor> terms = at.inputs();
  return terms[0].op("Sum", {terms.begin() + 1, terms.end()});
}

Tensor vectors_of(const Emission& at, std::int64_t dim) {
  return at.input(0).reshaped(at.cut_into({at.source(0).width / dim, dim}));
}

Tensor emit_dot(const Emission& at) {
  const std::int64_t count = at.source(0).width / at.integer("dim");
  const Tensor z = vectors_of(at, at.integer("dim"));
  const bool has_tokens = at.node.space != sample_space;
  const Tensor square =
      z.op("MatMul", {z.transposed(has_tokens ? Integers{0, 1, 3, 2} : Integers{0, 2, 1})});
  Integers upper;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t j = i + 1; j < count; ++j) upper.push_back(i * count + j);
  }
  return square.reshaped(at.cut_into({count * count}))
      .op("Gather", {z.integers(upper)}, {{"axis", std::int64_t{-1}}});
}

Tensor emit_fm(const Emission& at) {
  const Tensor z = vectors_of(at, at.integer("dim")), total = z.summed(-2);
  return (total * total - (z * z).summed(-2)).summed(-1, true) * 0.5;
}

Tensor emit_mix(const Emission& at) {
  return (vectors_of(at, at.node.width) * at.input(1).op("Softmax").unsqueezed()).summed(-2);
}

Tensor emit_layer_norm(const Emission& at) {
  const bool is_plain = at.node.parameters.empty();
  const double epsilon = is_plain ? at.node.setting<double>("epsilon") : LayerNorm{}.epsilon;
  const Tensor& x = at.input(0);
  const Tensor centred = x - x.summed(-1, true) / at.node.width;
  const Tensor y =
      centred / ((centred * centred).summed(-1, true) / at.node.width + epsilon).op("Sqrt");
  return is_plain ? y : y * at.parameter(0) + at.parameter(1);
}

Tensor emit_batch_norm(const Emission& at) {
  const Tensor deviation = (at.parameter(3) + BatchNorm::epsilon).op("Sqrt");
  return (at.input(0) - at.parameter(2)) / deviation * at.parameter(0) + at.parameter(1);
}

Tensor emit_unit(const Emission& at) {
  const Tensor& x = at.input(0);
  return x / most((x * x).summed(-1, true).op("Sqrt"), 1e-6);
}

Tensor emit_learned_vector(const Emission& at) {
  return at.all.inputs.each_sample().as(Element::float32).unsqueezed() + at.parameter(0);
}

/// Of a query, since the items' vectors are computed beforehand.
Tensor emit_popularity(const Emission& at) {
  std::vector<float> added(at.node.width - at.source(0).width);
  added[0] = 1;
  return joined({at.input(0), at.input(0).sliced(0, 1) * 0 + constant(at.all.file, added)});
}

Tensor emit_calibrated(const Emission& at) {
  return at.input(0) * at.node.setting<double>("slope") + at.node.setting<double>("shift");
}

PaddedBags emit_fold(const Emission& at) {
  return {remainder(at.bags(0).values, at.integer("modulus")), at.bags(0).lengths};
}

PaddedBags emit_truncate(const Emission& at) {
  const std::int64_t length = at.integer("length");
  return {at.bags(0).values.sliced(0, length), least(at.bags(0).lengths, length)};
}

using VectorEmitter = Tensor (*)(const Emission&);
using BagEmitter = PaddedBags (*)(const Emission&);

const std::map<std::string_view, VectorEmitter> vector_emitters{
    {"attention", emit_attention},
    {"batch_norm", emit_batch_norm},
    {"calibrated", emit_calibrated},
    {"committee", [](const Emission& at) { return emit_sum(at) / at.node.inputs.size(); }},
    {"concat", [](const Emission& at) { return joined(at.inputs()); }},
    {"cross", [](const Emission& at) { return at.input(0) * at.input(1) + at.input(2); }},
    {"dense", emit_dense},
    {"dot", emit_dot},
    {"dropout", [](const Emission& at) { return at.input(0); }},
    {"fm", emit_fm},
    {"hand_over", [](const Emission& at) { return at.input(0); }},
    {"layer_norm", emit_layer_norm},
    {"linear", emit_linear},
    {"lookup", emit_lookup},
    {"mix", emit_mix},
    {"pool", emit_pool},
    {"popularity", emit_popularity},
    {"position_weights", emit_learned_vector},
    {"positions", emit_positions},
    {"product", [](const Emission& at) { return at.input(0) * at.input(1); }},
    {"ramps", emit_ramps},
    {"relu", [](const Emission& at) { return at.input(0).op("Relu"); }},
    {"repeat", emit_repeat},
    {"running_sum", emit_running_sum},
    {"sigmoid", [](const Emission& at) { return at.input(0).op("Sigmoid"); }},
    {"silu", [](const Emission& at) { return at.input(0) * at.input(0).op("Sigmoid"); }},
    {"slice",
     [](const Emission& at) { return at.input(0).sliced(at.integer("from"), at.node.width); }},
    {"softmax", emit_softmax},
    {"sum", emit_sum},
    {"tanh", [](const Emission& at) { return at.input(0).op("Tanh"); }},
    {"unit", emit_unit}};

const std::map<std::string_view, BagEmitter> bag_emitters{{"bucketize", emit_buckets},
                                                          {"cross_ids", emit_crossed_ids},
                                                          {"cross_weights", emit_crossed_weights},
                                                          {"fold", emit_fold},
                                                          {"ids", emit_ids},
                                                          {"tokens", emit_tokens},
                                                          {"truncate", emit_truncate}};

}  // namespace

bool has_emitter(std::string_view op) {
  return vector_emitters.contains(op) || bag_emitters.contains(op);
}

void Translation::translate(const std::vector<int>& ends) {
  std::vector<bool> is_needed(graph.nodes.size());
  for (const int end : ends) is_needed[end] = true;
  std::vector<int> order;
  for (int index = static_cast<int>(graph.nodes.size()); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (!is_needed[index]) continue;
    if (!has_emitter(node.op->name))
      throw InputError("node '{}': the op {} cannot be exported", node.name, node.op->name);
    for (const int input : node.inputs) is_needed[input] = true;
    order.push_back(index);
  }
  // Inputs come first, since a learned vector takes its number of rows from them.
  std::ranges::sort(order, {}, [&](int index) {
    const Node& node = graph.nodes[index];
    return std::pair(!node.inputs.empty() || !node.parameters.empty(), index);
  });
  for (const int index : order) {
    const Emission at{*this, graph.nodes[index]};
    const auto of_bags = bag_emitters.find(at.node.op->name);
    values_[index] = of_bags != bag_emitters.end()
                         ? of_bags->second(at)
                         : PaddedBags{vector_emitters.at(at.node.op->name)(at)};
  }
}

Tensor Translation::parameter(int index) const {
  const Parameter& wanted = graph.parameters[index];
  const h5::Dataset stored = model_.file().dataset(stored_path("/dense/" + wanted.name));
  if (stored.shape() != wanted.shape)
    throw InputError("{}: {} does not have its layer's shape", model_.name(), stored.path());
  return stored_array(file, stored);
}

ExportedTable& Translation::table(int index) {
  return tables_.try_emplace(index, file, world_, model_, graph.tables[index]).first->second;
}

const PaddedTokens& Translation::tokens(int space) {
  if (!tokens_.contains(space)) {
    const Tensor lengths = inputs.tokens(graph.spaces[space].lengths);
    const Tensor longest = joined({lengths, lengths.integers({1})})
                               .op("ReduceMax", {}, {{"keepdims", std::int64_t{0}}});
    const Tensor places = places_below(longest);
    tokens_[space] = {lengths, places, compared("Less", places, lengths.unsqueezed())};
  }
  return tokens_[space];
}

std::vector<Tensor> Emission::inputs() const {
  std::vector<Tensor> values;
  values.reserve(node.inputs.size());
  for (const int index : node.inputs) values.push_back(all.value(index));
  return values;
}

Integers Emission::cut_into(const Integers& sizes) const {
  Integers shape(node.space == sample_space ? 1 : 2, 0);
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

}  // namespace sparsedist::exporting
