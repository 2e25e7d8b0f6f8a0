#include "lib/kernels/parameters.hpp"

#include "lib/kernels/band_sums.hpp"
#include "lib/kernels/elementwise.hpp"

namespace sparsedist {
namespace kernels {

constexpr int floats = pack_size<float>;
using Floats = Packed<float, floats>;
constexpr int granule_cells = DenseUpdate::granule / floats;

template <OptimizerType Type, bool Rounds>
void update_dense(Stream stream, UpdateRule rule, DenseUpdate update) {
  const auto* gradients = reinterpret_cast<const Floats*>(update.gradients);
  auto* rounded = reinterpret_cast<Packed<Bf16, floats>*>(update.rounded);
  for_each_cell(
      stream, "update_dense", update.count / DenseUpdate::granule, granule_cells,
      KOKKOS_LAMBDA(std::int64_t r, int c) {
        const std::int64_t i = r * granule_cells + c;
        const Floats weights = rule.apply<Type>(update.parameters, i, gradients[i], rule.step());
        if (Rounds) rounded[i] = weights;
      });
}

void clip_by_norm(Stream stream, Floats* values, std::int64_t cells, float most, Total& total) {
  sum_into(
      stream, "squared_norm", cells, total, KOKKOS_LAMBDA(std::int64_t i) {
        const Floats cell = values[i];
        double squares = 0;
        for (int n = 0; n < floats; ++n) squares += double{number_of(cell, n)} * number_of(cell, n);
        return squares;
      });
  const double* squared_norm = total.value();
  for_each_cell(
      stream, "clip", cells / granule_cells, granule_cells, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const float norm = sqrtf(static_cast<float>(*squared_norm));
        Floats& cell = values[r * granule_cells + c];
        if (norm > most) cell = cell * (most / norm);
      });
}

template <class T>
void initialize_uniform(Stream stream, const Matrix& part, float bound, Random random,
                        std::int64_t first_row, int first_column) {
  const Cells<T> cells(part);
  for_each_cell(
      stream, "initialize_uniform", part.rows, part.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
        cells(r, c) = random.at(first_row + r).symmetric(first_column + c, bound);
      });
}

void initialize_normal(Stream stream, const Matrix& part, float deviation, Random random,
                       std::int64_t first_row, int first_column) {
  const Cells<float> cells(part);
  for_each_cell(
      stream, "initialize_normal", part.rows, part.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
        cells(r, c) = random.at(first_row + r).normal(first_column + c) * deviation;
      });
}

template <class T>
void mark_changed_rows(Stream stream, const Matrix& part, float bound, Random random,
                       std::int64_t first_row, int first_column, std::uint32_t* words) {
  const Cells<T> cells(part);
  const std::int64_t rows = part.rows, skipped = first_row % 32;
  const int columns = part.columns;
  for_each_cell(
      stream, "mark_changed_rows", divide_up(skipped + rows, 32), 1,
      KOKKOS_LAMBDA(std::int64_t w, int) {
        std::uint32_t word = 0;
        for (int bit = 0; bit < 32; ++bit) {
          const std::int64_t r = 32 * w + bit - skipped;
          if (r < 0 || r >= rows) continue;
          const Random row = random.at(first_row + r);
          std::uint32_t differs = 0;
          for (int c = 0; c < columns; ++c)
            differs |= float{cells(r, c)} != float{T(row.symmetric(first_column + c, bound))};
          word |= differs << bit;
        }
        words[w] = word;
      });
}

}  // namespace kernels

void initialize(Stream stream, const Matrix& part, Initializer initializer, Random random,
                std::int64_t first_row, int first_column) {
  const float scale = initializer.scale;
  if (initializer.kind == Initializer::Kind::constant) {
    fill(stream, part, scale);
  } else if (initializer.kind == Initializer::Kind::uniform) {
    with_element(part.precision, [&]<class T>(T) {
      kernels::initialize_uniform<T>(stream, part, scale, random, first_row, first_column);
    });
  } else {
    kernels::initialize_normal(stream, part, scale, random, first_row, first_column);
  }
}

void mark_changed_rows(Stream stream, const Matrix& part, float bound, Random random,
                       std::int64_t first_row, int first_column, std::uint32_t* words) {
  with_element(part.precision, [&]<class T>(T) {
    kernels::mark_changed_rows<T>(stream, part, bound, random, first_row, first_column, words);
  });
}

void clip_by_norm(Stream stream, std::span<float> values, float most, Total& squared_norm) {
  kernels::clip_by_norm(stream, reinterpret_cast<kernels::Floats*>(values.data()),
                        std::ssize(values) / kernels::floats, most, squared_norm);
}

void update_dense(Stream stream, const UpdateRule& rule, const DenseUpdate& update) {
  with_optimizer(rule.type, [&]<OptimizerType Type>(Optimizer<Type>) {
    if constexpr (Type != OptimizerType::rowwise_adagrad) {
      update.rounded ? kernels::update_dense<Type, true>(stream, rule, update)
                     : kernels::update_dense<Type, false>(stream, rule, update);
    }
  });
}

}  // namespace sparsedist
