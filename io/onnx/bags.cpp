// Bags of ids, and their lookups.

#include <algorithm>

#include "io/onnx/emitters.hpp"

namespace sparsedist::exporting {
namespace {

/// For each pair of two bags' ids, its places in them.
struct Crossing {
  Crossing(const PaddedBags& a, const PaddedBags& b) : lengths(a.lengths * b.lengths) {
    const Tensor pairs = places_below(a.values.size(-1) * b.values.size(-1));
    const Tensor across = most(b.lengths, 1).unsqueezed();
    left = pairs / across;
    right = pairs - left * across;
  }

  Tensor lengths, left, right;
};

}  // namespace

PaddedBags emit_ids(const Emission& at) {
  const int column = at.node.setting<Named>("feature").index;
  PaddedBags bags = at.all.inputs.bags(column);
  const Schema& schema = at.all.graph.schema;
  // A user whom training never saw has an empty bag. Only hashed ids can be told so here.
  if (column < std::ssize(schema.features) && schema.features[column].is_user_id &&
      at.all.spec.features[column].ids == IdKind::hash &&
      at.all.spec.features[column].split.empty() && schema.features[column].weights < 0) {
    Integers users(schema.catalogue->users.begin(), schema.catalogue->users.end());
    std::ranges::sort(users);
    const Tensor is_known = IdSet(at.all.file, users).find(bags.values.sliced(0, 1)).is_there;
    bags.lengths = where(is_known.squeezed(), bags.lengths, 0);
  }
  return bags;
}

PaddedBags emit_crossed_ids(const Emission& at) {
  const Crossing pairs(at.bags(0), at.bags(1));
  return {mixed(mixed(at.input(0).picked(pairs.left) + 1) + at.input(1).picked(pairs.right)),
          pairs.lengths};
}

PaddedBags emit_crossed_weights(const Emission& at) {
  const Crossing pairs(at.bags(0), at.bags(1));
  const auto factor = [&](int input) {
    return at.input(input).picked(input ? pairs.right : pairs.left);
  };
  if (at.integer("left") && at.integer("right")) return {factor(0) * factor(1), pairs.lengths};
  return {factor(at.integer("right") != 0), pairs.lengths};
}

PaddedBags emit_buckets(const Emission& at) {
  const auto& boundaries = at.node.setting<std::vector<float>>("boundaries");
  const Tensor buckets =
      count_at_most(constant(at.all.file, boundaries), std::ssize(boundaries), at.input(0));
  return {buckets, buckets.squeezed() * 0 + 1};
}

Tensor emit_lookup(const Emission& at) {
  const PaddedBags& bags = at.bags(0);
  const bool is_mean = Pooling{at.node.setting<Named>("pooling").index} == Pooling::mean;
  const auto [vectors, counted] = at.all.table(at.node.table()).look_up(bags.values, is_mean);
  const Tensor is_held = counted ? bags.is_held().op("And", {*counted}) : bags.is_held();
  const Tensor ones = is_held.as(Element::float32);
  Tensor weights = ones;
  for (int i = 1; i < std::ssize(at.node.inputs); ++i) {
    const Tensor places = bags.places().op("Expand", {bags.values.shape()});
    weights = where(is_held, weights * at.input(i).picked(places), 0);
  }
  const Tensor sum = (vectors * weights.unsqueezed()).summed(-2);
  return is_mean ? sum / most(ones.summed(-1, true), 1) : sum;
}

}  // namespace sparsedist::exporting
