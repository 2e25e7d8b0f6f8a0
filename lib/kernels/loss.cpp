#include "lib/kernels/loss.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

template <class T>
void log_loss_backward(Stream stream, LossTerms terms, const Target& target, Total& loss) {
  const Cells<T> gradient(target);
  const bool adds = target.accumulate;
  sum_into(
      stream, "log_loss", terms.logits.rows, loss, KOKKOS_LAMBDA(std::int64_t b) {
        const double logit = number_at(terms.logits, b, 0);
        const double weight = terms.weights[b] * terms.scale;
        const auto slope = static_cast<float>(weight * (1 / (1 + exp(-logit)) - terms.labels[b]));
        gradient(b, 0) = adds ? gradient(b, 0) + slope : slope;
        return weight * log_loss(logit, terms.labels[b]);
      });
}

}  // namespace kernels

void log_loss_backward(Stream stream, const LossTerms& terms, const Target& gradient, Total& loss) {
  with_element(gradient.precision,
               [&]<class T>(T) { kernels::log_loss_backward<T>(stream, terms, gradient, loss); });
}

void write_ballot(Stream stream, float* ballot, int size, const double* loss, int signal) {
  for_each(
      stream, "write_ballot", size, KOKKOS_LAMBDA(std::int64_t i) {
        ballot[i] = i == 0 ? static_cast<float>(*loss) : static_cast<float>(i == signal);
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
