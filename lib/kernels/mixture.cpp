#include "lib/kernels/mixture.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

/// Experts are few, so each lane works the softmax out for itself.
template <class T>
class GateShares {
 public:
  KOKKOS_FUNCTION GateShares(const T* gates, int count) : gates_(gates), largest_(gates[0]) {
    for (int e = 1; e < count; ++e) largest_ = fmaxf(largest_, gates[e]);
    for (int e = 0; e < count; ++e) sum_ += expf(gates[e] - largest_);
  }

  KOKKOS_FUNCTION float operator[](int e) const { return expf(gates_[e] - largest_) / sum_; }

 private:
  const T* gates_;
  float largest_;
  float sum_ = 0;
};

template <class T>
void mix(Stream stream, const Matrix& out, Cells<T> x, const Matrix& all_gates) {
  const Cells<T> y(out), gates(all_gates);
  const int width = out.columns, experts = all_gates.columns;
  for_each_row(
      stream, "mix", out.rows, width, KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const GateShares<T> shares(gates.row(r), experts);
        for (int e = 0; e < experts; ++e) {
          const float share = shares[e];
          lanes.each(width, [&](int c) {
            y(r, c) = share * x(r, e * width + c) + (e > 0 ? float{y(r, c)} : 0.F);
          });
        }
      });
}

template <class T>
void mix_backward(Stream stream, Target dx, Target dgates, const Matrix& gradient, Cells<T> x,
                  const Matrix& all_gates) {
  const Cells<T> dy(gradient), gates(all_gates);
  const int width = gradient.columns, experts = all_gates.columns;
  for_each_row(
      stream, "mix_backward", gradient.rows, width,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t r) {
        const GateShares<T> shares(gates.row(r), experts);
        const auto put = [&](const Target& to, int c, float value) {
          T& cell = Cells<T>(to)(r, c);
          cell = to.accumulate ? cell + value : value;
        };
        const auto pull_of = [&](int e) {
          return lanes.sum(width, [&](int c) { return dy(r, c) * x(r, e * width + c); });
        };
        float mean_pull = 0;
        for (int e = 0; e < experts; ++e) mean_pull += shares[e] * pull_of(e);
        for (int e = 0; e < experts; ++e) {
          const float share = shares[e], slope = share * (pull_of(e) - mean_pull);
          if (dgates.data) lanes.each(1, [&](int) { put(dgates, e, slope); });
          if (dx.data) lanes.each(width, [&](int c) { put(dx, e * width + c, share * dy(r, c)); });
        }
      });
}

}  // namespace kernels

void mix(Stream stream, const Matrix& y, const Matrix& x, const Matrix& gates) {
  with_element(x.precision, [&]<class T>(T) { kernels::mix(stream, y, Cells<T>(x), gates); });
}

void mix_backward(Stream stream, const Target& dx, const Target& dgates, const Matrix& dy,
                  const Matrix& x, const Matrix& gates) {
  with_element(x.precision, [&]<class T>(T) {
    kernels::mix_backward(stream, dx, dgates, dy, Cells<T>(x), gates);
  });
}

}  // namespace sparsedist
