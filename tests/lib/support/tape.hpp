#pragma once

// Reverse-mode differentiation of scalars in float64: slow, and too plain to be wrong.

#include <cmath>
#include <vector>

namespace sparsedist::testing {

struct TapeEntry {
  int left, right;
  double by_left, by_right;
};

inline std::vector<TapeEntry> tape;

struct Real {
  double value = 0;
  int entry = -1;  ///< none for a constant

  Real(double constant = 0) : value(constant) {}
  Real(double result, const Real& a, double by_a, const Real& b = {}, double by_b = 0)
      : value(result), entry(static_cast<int>(tape.size())) {
    tape.push_back({a.entry, b.entry, by_a, by_b});
  }
  static Real variable(double value) { return {value, Real(), 0}; }
};

inline Real operator+(const Real& a, const Real& b) { return {a.value + b.value, a, 1, b, 1}; }
inline Real operator-(const Real& a, const Real& b) { return {a.value - b.value, a, 1, b, -1}; }
inline Real operator*(const Real& a, const Real& b) {
  return {a.value * b.value, a, b.value, b, a.value};
}
inline Real relu(const Real& x) { return x.value > 0 ? x : Real(); }
inline Real power(const Real& x, double p) {
  return {std::pow(x.value, p), x, p * std::pow(x.value, p - 1)};
}
inline Real exponential(const Real& x) { return {std::exp(x.value), x, std::exp(x.value)}; }
inline Real logarithm(const Real& x) { return {std::log(x.value), x, 1 / x.value}; }
inline Real sigmoid(const Real& x) { return power(1 + exponential(0 - x), -1); }
inline Real hyperbolic_tangent(const Real& x) { return 2 * sigmoid(2 * x) - 1; }

/// The derivative of `result` by every entry of the tape.
inline std::vector<double> differentiate(const Real& result) {
  std::vector<double> slopes(tape.size());
  if (result.entry >= 0) slopes[result.entry] = 1;
  for (int i = result.entry; i >= 0; --i) {
    if (tape[i].left >= 0) slopes[tape[i].left] += slopes[i] * tape[i].by_left;
    if (tape[i].right >= 0) slopes[tape[i].right] += slopes[i] * tape[i].by_right;
  }
  return slopes;
}

}  // namespace sparsedist::testing
