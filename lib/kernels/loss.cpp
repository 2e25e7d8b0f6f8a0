#include "lib/kernels/loss.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

struct OutputRow {
  Matrix outputs;
  std::int64_t row;

  KOKKOS_FUNCTION float operator()(int c) const { return number_at(outputs, row, c); }
};

template <class T>
void loss_backward(Stream stream, LossTerms terms, const Target& to, Total& loss) {
  const Cells<T> gradient(to);
  const bool adds = to.accumulate;
  sum_into(
      stream, "loss", terms.outputs.rows, loss, KOKKOS_LAMBDA(std::int64_t b) {
        const OutputRow output{terms.outputs, b};
        const double target =
            terms.targets ? terms.targets[b * terms.target_stride] : terms.labels[b];
        const bool counts = target == target;  // NOLINT(misc-redundant-expression)
        const double weight = terms.weights[b] * terms.scale;
        const double normaliser = terms.task.normaliser(output);
        for (int c = 0; c < terms.task.width(); ++c) {
          const auto slope = static_cast<float>(
              counts ? weight * terms.task.slope(c, output(c), normaliser, target) : 0);
          gradient(b, c) = adds ? gradient(b, c) + slope : slope;
        }
        return counts ? weight * terms.task.loss(output, normaliser, target) : 0;
      });
}

}  // namespace kernels

void loss_backward(Stream stream, const LossTerms& terms, const Target& gradient, Total& loss) {
  with_element(gradient.precision,
               [&]<class T>(T) { kernels::loss_backward<T>(stream, terms, gradient, loss); });
}

void write_ballot(Stream stream, float* ballot, int size, std::span<const double* const> losses,
                  int signal) {
  const double* const* totals = losses.data();
  const auto count = static_cast<int>(losses.size());
  for_each(
      stream, "write_ballot", size, KOKKOS_LAMBDA(std::int64_t i) {
        double sum = 0;
        for (int n = 0; n < count; ++n) sum += *totals[n];
        ballot[i] = i == 0 ? static_cast<float>(sum) : static_cast<float>(i == signal);
      });
}

void spoil_unless_finite(Stream stream, float* loss, std::span<const float> values) {
  const float* data = values.data();
  for_each(
      stream, "spoil_unless_finite", static_cast<std::int64_t>(values.size()),
      KOKKOS_LAMBDA(std::int64_t i) {
        const float zero_or_nan = 0 * data[i];
        if (zero_or_nan != 0) *loss = zero_or_nan;
      });
}

}  // namespace sparsedist
