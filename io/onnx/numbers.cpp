// The transforms of dense columns, in float64 as in lib/kernels/numbers.cpp.

#include <cmath>

#include "io/onnx/emitters.hpp"

namespace sparsedist::exporting {
namespace {

/// An input is a float, so a value that was a knot in training must round as the knot does.
double as_input(double knot) { return static_cast<float>(knot); }

Tensor is_missing(const Tensor& x) { return {x.file, x.op("IsNaN").name, Element::boolean}; }
Tensor unless_missing(const Tensor& x, const Tensor& value) {
  return where(is_missing(x).op("Not"), value, 0);
}

/// From 0 at `low` to 1 at `low + gap`. Where rounding has closed a gap, it is a step.
Tensor rise(const Tensor& x, const Tensor& low, const Tensor& gap) {
  return least(most((x - low) / most(gap, 1e-300), 0), 1);
}

Tensor centred_rank(const Tensor& x, const DenseColumn& column) {
  const std::int64_t count = std::ssize(column.knots);
  if (count < 2) return Term(0).beside(x);
  std::vector<double> rounded(count);
  std::ranges::transform(column.knots, rounded.begin(), as_input);
  const Tensor knots = constant(*x.file, rounded), ranks = constant(*x.file, column.ranks);
  const Tensor low = most(count_at_most(knots, count - 1, x) - 1, 0), high = low + 1;
  const Tensor knot = knots[low], rank = ranks[low];
  return (rank + rise(x, knot, knots[high] - knot) * (ranks[high] - rank) - 0.5) * std::sqrt(12.0);
}

Tensor transformed(const Tensor& x, const DenseColumn& column) {
  switch (column.transform) {
    case DenseTransform::log:
      return x.op("Sign") * (x.op("Abs") + 1).op("Log");
    case DenseTransform::standard:
      return (x - column.mean) / column.deviation;
    case DenseTransform::quantile:
      return centred_rank(x, column);
    default:
      return x;
  }
}

}  // namespace

Tensor emit_dense(const Emission& at) {
  const std::vector<DenseColumn>& columns = at.all.graph.schema.dense;
  std::vector<Tensor> parts(columns.size());
  for (int c = 0; c < std::ssize(columns); ++c) {
    if (columns[c].is_of_item) continue;
    const Tensor x = at.all.inputs.dense(c);
    parts[c] = unless_missing(x, transformed(x, columns[c])).as(Element::float32);
  }
  // A query slices the item's columns away, so they are no inputs.
  for (Tensor& part : parts) {
    if (!part.file) part = at.all.inputs.each_sample().as(Element::float32).unsqueezed();
  }
  return joined(parts);
}

/// The constants are those of ramp_table. A column's ramps are neighbours, and go together.
Tensor emit_ramps(const Emission& at) {
  const int width = at.node.width;
  const auto field = [&](int number, int ramp) { return at.node.constants[number * width + ramp]; };
  std::vector<Tensor> parts;
  for (int ramp = 0; ramp < width;) {
    const double column = field(0, ramp);
    const Tensor x = at.all.inputs.dense(static_cast<int>(column));
    if (std::isnan(field(1, ramp))) {
      parts.push_back(is_missing(x).as(Element::float64) - field(3, ramp++));
      continue;
    }
    std::vector<double> lows, gaps, means;
    for (; ramp < width && field(0, ramp) == column && !std::isnan(field(1, ramp)); ++ramp) {
      lows.push_back(as_input(field(1, ramp)));
      gaps.push_back(as_input(field(1, ramp) + 1 / field(2, ramp)) - lows.back());
      means.push_back(field(3, ramp));
    }
    OnnxFile& file = at.all.file;
    parts.push_back(unless_missing(
        x, rise(x, constant(file, lows), constant(file, gaps)) - constant(file, means)));
  }
  return joined(parts).as(Element::float32);
}

}  // namespace sparsedist::exporting
