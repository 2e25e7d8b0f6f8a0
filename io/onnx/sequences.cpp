// The ops on tokens. A graph has no ragged tensors, so here sequences are padded to the longest.

#include <cmath>

#include "io/onnx/emitters.hpp"
#include "lib/kernels/attention.hpp"
#include "lib/kernels/jagged.hpp"

namespace sparsedist::exporting {
namespace {

/// Small enough that a softmax gives it nothing, and finite, so that an empty sequence has no NaN.
constexpr double left_out = -1e30;

/// age_bucket, as the bounds that it passes.
Tensor age_buckets_of(const Tensor& times) {
  std::vector<float> bounds;
  for (int bucket = 1; bucket < age_buckets; ++bucket)
    bounds.push_back(std::ldexp(bucket % 2 ? 1.F : 1.5F, (bucket - 1) / 2));
  const Tensor ages = (times.unsqueezed(2) - times.unsqueezed(1)).as(Element::float32);
  return count_at_most(constant(*times.file, bounds), std::ssize(bounds), ages);
}

}  // namespace

PaddedBags emit_tokens(const Emission& at) {
  const PaddedTokens& tokens = at.all.tokens(at.node.space);
  const Tensor& ids = at.input(0);
  const auto given = at.all.inputs.counts(at.node.setting<Named>("lengths").index);
  if (!given) return {tokens.aligned(ids).unsqueezed(), tokens.is_held.as(Element::int64)};

  const Tensor counts = where(tokens.is_held, tokens.aligned(*given), 0);
  const Tensor starts = counts.op("CumSum", {Term(1).beside(counts)}) - counts;
  const Tensor longest = joined({counts.reshaped({-1}), counts.integers({1})})
                             .op("ReduceMax", {}, {{"keepdims", std::int64_t{0}}});
  const Tensor places = starts.unsqueezed() + places_below(longest);
  return {ids.picked(places.op("Flatten")).op("Reshape", {places.shape()}), counts};
}

Tensor emit_repeat(const Emission& at) {
  const Tensor is_held = at.all.tokens(at.node.space).is_held;
  return at.input(0).unsqueezed(1) * is_held.as(Element::float32).unsqueezed();
}

Tensor emit_pool(const Emission& at) {
  const PaddedTokens& tokens = at.all.tokens(at.source(0).space);
  const Reduction by{at.node.setting<Named>("by").index};
  const Tensor lengths = tokens.lengths.unsqueezed();
  const Tensor counts =
      by == Reduction::last ? compared("Equal", tokens.places, lengths - 1) : tokens.is_held;
  const Tensor terms = at.node.inputs.size() > 1 ? at.input(0) * at.input(1) : at.input(0);
  const Tensor sum = (terms * counts.as(Element::float32).unsqueezed()).summed(1);
  return by == Reduction::mean ? sum / most(lengths, 1).as(Element::float32) : sum;
}

Tensor emit_running_sum(const Emission& at) {
  const Tensor places = at.all.tokens(at.node.space).places;
  return at.input(0).op("CumSum", {Term(1).beside(places)}) /
         (places + 1).as(Element::float32).op("Sqrt").unsqueezed();
}

Tensor emit_softmax(const Emission& at) {
  const Tensor is_held = at.all.tokens(at.node.space).is_held;
  return where(is_held, at.input(0).squeezed(), left_out).op("Softmax").unsqueezed();
}

Tensor emit_positions(const Emission& at) {
  const std::int64_t length = at.all.graph.parameters[at.node.parameters[0]].rows();
  const Tensor places = least(at.all.tokens(at.node.space).places, length - 1);
  return at.input(0) * at.node.setting<double>("scale") + at.parameter(0)[places];
}

Tensor emit_attention(const Emission& at) {
  const PaddedTokens& tokens = at.all.tokens(at.node.space);
  const std::int64_t heads = at.integer("heads"), length = at.integer("length");
  const bool is_softmax =
      Weighting{at.node.setting<Named>("weighting").index} == Weighting::softmax;
  const auto by_head = [&](int input, const Integers& order) {
    return at.input(input)
        .reshaped({0, 0, heads, at.source(input).width / heads})
        .transposed(order);
  };
  Tensor logits = by_head(0, {0, 2, 1, 3}).op("MatMul", {by_head(1, {0, 2, 3, 1})});
  if (is_softmax) logits = logits * std::sqrt(static_cast<double>(heads) / at.source(1).width);
  const Tensor distances = tokens.places.unsqueezed() - tokens.places;
  if (length > 0) logits = logits + at.parameter(0)[least(most(distances, 0), length - 1)];
  if (at.node.parameters.size() > 1) {
    const Tensor times = at.all.inputs.times(at.all.graph.spaces[at.node.space].times);
    logits = logits + at.parameter(1)[age_buckets_of(tokens.aligned(times))].unsqueezed(1);
  }
  const Tensor is_past = compared("GreaterOrEqual", distances, 0);
  const Tensor weights = is_softmax ? where(is_past, logits, left_out).op("Softmax")
                                    : where(is_past, logits * logits.op("Sigmoid"), 0) /
                                          std::max<std::int64_t>(length, 1);
  return weights.op("MatMul", {by_head(2, {0, 2, 1, 3})})
      .transposed({0, 2, 1, 3})
      .reshaped({0, 0, at.node.width});
}

}  // namespace sparsedist::exporting
