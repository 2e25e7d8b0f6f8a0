#include "lib/metrics/calibration_fit.hpp"

#include <algorithm>
#include <cmath>

namespace sparsedist {
namespace {

/// Of a rising function, within the range.
template <class Function>
double root_between(double low, double high, const Function& f) {
  for (int halving = 0; halving < 50; ++halving) {
    const double middle = (low + high) / 2;
    (f(middle) < 0 ? low : high) = middle;
  }
  return low;
}

double logit_of(const CurvePoint& point) {
  const double p = std::clamp(point.predicted, 1e-9, 1 - 1e-9);
  return std::log(p / (1 - p));
}

double excess_under(Calibration line, const CurvePoint& point, double CurvePoint::*wanted) {
  return point.weight *
         (1 / (1 + std::exp(-line.slope * logit_of(point) - line.shift)) - point.*wanted);
}

}  // namespace

Calibration fit_calibration(std::span<const CurvePoint> curve, double samples) {
  double weight = 0;
  for (const CurvePoint& point : curve) weight += point.weight;
  if (weight <= 0) return {};

  const auto with_mean = [&](double slope, double CurvePoint::*wanted) {
    const auto excess = [&](double shift) {
      double sum = 0;
      for (const CurvePoint& point : curve) sum += excess_under({slope, shift}, point, wanted);
      return sum;
    };
    return Calibration{slope, root_between(-30, 30, excess)};
  };
  const auto loss_derivative = [&](double slope) {
    constexpr double usual_variance = 0.15 * 0.15;
    const Calibration line = with_mean(slope, &CurvePoint::observed);
    double sum = 0;
    for (const CurvePoint& point : curve)
      sum += excess_under(line, point, &CurvePoint::observed) * logit_of(point);
    return sum * samples / weight + (slope - 1) / usual_variance;
  };
  return with_mean(root_between(0.25, 2, loss_derivative), &CurvePoint::predicted);
}

}  // namespace sparsedist
