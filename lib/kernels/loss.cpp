#include "lib/kernels/loss.hpp"

#include "lib/kernels/band_sums.hpp"

namespace sparsedist {
namespace kernels {

template <class T>
void log_loss_backward(Stream stream, LossTerms terms, Cells<T> gradient, Total& loss) {
  sum_into(
      stream, "log_loss", terms.samples, loss, KOKKOS_LAMBDA(std::int64_t b) {
        const double logit = terms.logits[b];
        const double weight = terms.weights[b] * terms.scale;
        gradient(b, 0) = static_cast<float>(weight * (1 / (1 + exp(-logit)) - terms.labels[b]));
        return weight * log_loss(logit, terms.labels[b]);
      });
}

}  // namespace kernels

void log_loss_backward(Stream stream, const LossTerms& terms, const Matrix& gradient, Total& loss) {
  with_element(gradient.precision, [&]<class T>(T) {
    kernels::log_loss_backward(stream, terms, Cells<T>(gradient), loss);
  });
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
