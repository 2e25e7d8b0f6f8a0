#include "lib/kernels/numbers.hpp"

#include <cmath>

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

/// A table has these for each column, and then each column's knots and ranks.
enum ColumnField { transform_field, mean_field, deviation_field, knots_at, knot_count, fields };

KOKKOS_INLINE_FUNCTION bool is_missing(double x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

/// The rank of x, with mean 0 and variance 1 if the values are distinct.
KOKKOS_INLINE_FUNCTION double centred_rank(double x, const double* knots, int count) {
  if (count < 2) return 0;
  const double* ranks = knots + count;
  int low = 0;
  for (int high = count - 1; high - low > 1;) {
    const int middle = (low + high) / 2;
    (knots[middle] <= x ? low : high) = middle;
  }
  const double along = fmin(fmax((x - knots[low]) / (knots[low + 1] - knots[low]), 0.0), 1.0);
  return (ranks[low] + along * (ranks[low + 1] - ranks[low]) - 0.5) * sqrt(12.0);
}

KOKKOS_INLINE_FUNCTION double transformed(double x, const double* table, int c) {
  const double* column = table + c * fields;
  switch (static_cast<DenseTransform>(static_cast<int>(column[transform_field]))) {
    case DenseTransform::log:
      return copysign(log1p(fabs(x)), x);
    case DenseTransform::standard:
      return (x - column[mean_field]) / column[deviation_field];
    case DenseTransform::quantile:
      return centred_rank(x, table + static_cast<std::int64_t>(column[knots_at]),
                          static_cast<int>(column[knot_count]));
    default:
      return x;
  }
}

}  // namespace kernels

std::vector<double> transform_table(std::span<const DenseColumn> columns) {
  using namespace kernels;
  std::vector<double> table(columns.size() * fields);
  for (std::size_t at = 0; const DenseColumn& column : columns) {
    table[at + transform_field] = static_cast<int>(column.transform);
    table[at + mean_field] = column.mean;
    table[at + deviation_field] = column.deviation;
    table[at + knots_at] = static_cast<double>(table.size());
    table[at + knot_count] = static_cast<double>(column.knots.size());
    table.insert(table.end(), column.knots.begin(), column.knots.end());
    table.insert(table.end(), column.ranks.begin(), column.ranks.end());
    at += fields;
  }
  return table;
}

void transform_dense(Stream stream, const Matrix& out, RawNumbers raw, const double* table) {
  const Cells<float> cells(out);
  for_each_cell(
      stream, "transform_dense", out.rows, out.columns, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const double x = raw.data[r * raw.stride + c];
        cells(r, c) =
            kernels::is_missing(x) ? 0 : static_cast<float>(kernels::transformed(x, table, c));
      });
}

/// Field by field, so that neighbouring columns read neighbouring numbers.
std::vector<double> ramp_table(std::span<const Ramp> ramps) {
  std::vector<double> table;
  table.reserve(4 * ramps.size());
  for (const Ramp& ramp : ramps) table.push_back(ramp.column);
  for (const Ramp& ramp : ramps) table.push_back(ramp.low);
  for (const Ramp& ramp : ramps) table.push_back(1 / (ramp.high - ramp.low));
  for (const Ramp& ramp : ramps) table.push_back(ramp.mean);
  return table;
}

void make_ramps(Stream stream, const Matrix& out, RawNumbers raw, const double* table) {
  const Cells<float> cells(out);
  const int width = out.columns;
  for_each_cell(
      stream, "make_ramps", out.rows, width, KOKKOS_LAMBDA(std::int64_t r, int c) {
        const double x = raw.data[r * raw.stride + static_cast<int>(table[c])];
        const double low = table[width + c], mean = table[3 * width + c];
        const double along = (x - low) * table[2 * width + c];
        const double rise = along < 0 ? 0 : along > 1 ? 1 : along;
        const bool is_missing = kernels::is_missing(x);
        const double ramp = is_missing ? 0 : rise - mean;
        cells(r, c) = static_cast<float>(kernels::is_missing(low) ? is_missing - mean : ramp);
      });
}

}  // namespace sparsedist
