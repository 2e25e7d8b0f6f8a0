#include "lib/kernels/softmax_loss.hpp"

#include "lib/kernels/band_sums.hpp"
#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/exponential.hpp"
#include "lib/kernels/simd_rows.hpp"

namespace sparsedist {
namespace kernels {

constexpr float masked_logit = -1e30F;

KOKKOS_INLINE_FUNCTION float correction_of(const SoftmaxTerms& terms, ItemShare candidate) {
  if (candidate.item == no_item) return masked_logit;
  return -logf(terms.in_batch * candidate.share + terms.draws);
}

template <class T>
void write_log_shares(Stream stream, const Matrix& column, const ItemShare* items, LogShare form) {
  const Cells<T> out(column);
  for_each(
      stream, "write_log_shares", column.rows, KOKKOS_LAMBDA(std::int64_t i) {
        out(i, 0) = form.scale * logf(form.slope * items[i].share + form.floor);
      });
}

/// Apart, so that a row's loops read plain arrays.
void list_negatives(Stream stream, SoftmaxTerms terms, float* corrections, std::uint32_t* items) {
  for_each(
      stream, "list_negatives", terms.pool.rows, KOKKOS_LAMBDA(std::int64_t j) {
        corrections[j] = correction_of(terms, terms.negatives[j]);
        items[j] = terms.negatives[j].item;
      });
}

/// Turns a query's dot products with the pool into the loss's slopes by them, which may take their
/// place, and passes on the slope by its own item.
template <class T>
struct SoftmaxRow {
  SoftmaxTerms terms;
  SoftmaxGradients gradients;
  const float* corrections;
  const std::uint32_t* items;
  std::int64_t first;
  Cells<float> dots;
  Cells<T> slopes;
  float* losses;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t r) const {
    const auto negatives = static_cast<int>(terms.pool.rows);
    const std::int64_t i = first + r;
    float* z = dots.row(r);
    T* slope = slopes.row(r);
    if (i >= terms.count) return lanes.each(negatives, [&](int j) { slope[j] = 0.F; });

    const T *query = Cells<T>(terms.queries).row(i), *item = Cells<T>(terms.items).row(i);
    const std::uint32_t own = terms.own[i].item;
    const float sharpness = 1 / terms.temperature;
    const float positive = sharpness * lanes.sum(terms.queries.columns, [&](int c) {
      return query[c] * item[c];
    }) + correction_of(terms, terms.own[i]);
    const float rival = lanes.largest(negatives, [&](int j) {
      const float logit = sharpness * z[j] + corrections[j];
      return z[j] = items[j] == own ? masked_logit : logit;
    });
    const float top = rival > positive ? rival : positive;
    const float others =
        lanes.sum(negatives, [&](int j) { return z[j] = exponential(z[j] - top); });
    const float total = others + exponential(positive - top);

    const float weight = terms.weights ? terms.weights[i] : 1;
    const float factor = static_cast<float>(terms.scale) * weight * sharpness / total;
    lanes.each(negatives, [&](int j) { slope[j] = factor * z[j]; });
    lanes.each(1, [&](int) { losses[i] = weight * (top - positive + logf(total)); });
    const float pull = -factor * others;
    if (gradients.queries.data)
      put_row<T>(lanes, gradients.queries, i, [&](int c) { return pull * item[c]; });
    if (gradients.items.data)
      put_row<T>(lanes, gradients.items, i, [&](int c) { return pull * query[c]; });
  }
};

void sum_losses(Stream stream, const float* losses, std::int64_t count, double scale, Total& loss) {
  sum_into(
      stream, "softmax_loss", count, loss,
      KOKKOS_LAMBDA(std::int64_t i) { return scale * losses[i]; });
}

/// A CPU's band stays in its caches; a GPU's must fill it.
std::int64_t band_rows(std::int64_t negatives) {
  const std::int64_t cells = space_is_host ? 1 << 18 : 1 << 25;
  return std::bit_floor<std::uint64_t>(std::max<std::int64_t>(cells / negatives, 64));
}

void clear_spare_rows(Stream stream, const Target& gradient, std::int64_t count) {
  if (gradient.data && !gradient.accumulate && count < gradient.rows)
    fill(stream, gradient.band(count, gradient.rows - count), 0);
}

}  // namespace kernels

void mark_spare_candidates(Stream stream, std::span<ItemShare> spare) {
  ItemShare* candidates = spare.data();
  for_each(
      stream, "mark_spare_candidates", std::ssize(spare), KOKKOS_LAMBDA(std::int64_t i) {
        candidates[i] = {no_item, 0};
      });
}

void write_log_shares(Stream stream, const Matrix& column, const ItemShare* items, LogShare form) {
  with_element(column.precision,
               [&]<class T>(T) { kernels::write_log_shares<T>(stream, column, items, form); });
}

void softmax_loss(Stream stream, const SoftmaxTerms& terms, const SoftmaxGradients& gradients,
                  Total& loss, Multiplier& multiplier, SoftmaxScratch& scratch) {
  kernels::clear_spare_rows(stream, gradients.queries, terms.count);
  kernels::clear_spare_rows(stream, gradients.items, terms.count);
  const auto negatives = static_cast<int>(terms.pool.rows);
  const Precision precision = terms.pool.precision;
  scratch.corrections.reset(negatives);
  scratch.items.reset(negatives);
  scratch.losses.reset(terms.count);
  kernels::list_negatives(stream, terms, scratch.corrections.data(), scratch.items.data());

  for (std::int64_t first = 0, rows = 0; first < terms.count; first += rows) {
    rows = std::min(kernels::band_rows(negatives), terms.queries.rows - first);
    scratch.logits.reset(rows * negatives);
    const Matrix queries = terms.queries.band(first, rows);
    const Matrix dots{scratch.logits.data(), rows, negatives, negatives};
    Matrix slopes = dots;
    if (precision == Precision::bf16) {
      scratch.slopes.reset(rows * negatives);
      slopes = {scratch.slopes.data(), rows, negatives, negatives, precision};
    }
    multiplier.multiply(stream, {{queries}, transposed(terms.pool), {dots}});
    with_element(precision, [&]<class T>(T) {
      for_each_simd_row(stream, "softmax_row", rows, negatives,
                        kernels::SoftmaxRow<T>{terms, gradients, scratch.corrections.data(),
                                               scratch.items.data(), first, Cells<float>(dots),
                                               Cells<T>(slopes), scratch.losses.data()});
    });
    if (gradients.queries.data) {
      multiplier.multiply(stream,
                          {{slopes}, {terms.pool}, {gradients.queries.band(first, rows), true}});
    }
    if (gradients.items.data)
      multiplier.multiply(stream, {transposed(slopes), {queries}, {gradients.pool, true}});
  }
  kernels::sum_losses(stream, scratch.losses.data(), terms.count, terms.scale, loss);
}

}  // namespace sparsedist
