#include "lib/kernels/parameters.hpp"

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

template <OptimizerType Type>
void update_dense(Stream stream, UpdateRule rule, DenseUpdate update) {
  constexpr int granule = DenseUpdate::granule;
  for_each_cell(
      stream, "update_dense", update.count / granule, granule,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const std::int64_t i = r * granule + c;
        rule.apply<Type>(update.parameters, i, update.gradients[i], rule.rate);
      });
}

}  // namespace kernels

void initialize(Stream stream, const Matrix& part, Initializer initializer, Random random,
                std::int64_t first_row, int first_column) {
  const Cells<float> cells(part);
  const float scale = initializer.scale;
  if (initializer.kind == Initializer::Kind::constant) {
    fill(stream, part, scale);
  } else if (initializer.kind == Initializer::Kind::uniform) {
    for_each_cell(
        stream, "initialize_uniform", part.rows, part.columns,
        KOKKOS_LAMBDA(std::int64_t r, int c) {
          cells(r, c) = random.at(first_row + r).symmetric(first_column + c, scale);
        });
  } else {
    for_each_cell(
        stream, "initialize_normal", part.rows, part.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
          cells(r, c) = random.at(first_row + r).normal(first_column + c) * scale;
        });
  }
}

void clip_by_norm(Stream stream, std::span<float> values, float most, double* squared_norm) {
  float* data = values.data();
  const auto count = static_cast<std::int64_t>(values.size());
  sum_into(
      stream, "squared_norm", count, squared_norm,
      KOKKOS_LAMBDA(std::int64_t i) { return static_cast<double>(data[i]) * data[i]; });
  for_each(
      stream, "clip", count, KOKKOS_LAMBDA(std::int64_t i) {
        const float norm = sqrtf(static_cast<float>(*squared_norm));
        if (norm > most) data[i] *= most / norm;
      });
}

void update_dense(Stream stream, const UpdateRule& rule, const DenseUpdate& update) {
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    kernels::update_dense<Type>(stream, rule, update);
  });
}

}  // namespace sparsedist
