#pragma once

// Transforms of a batch's raw numbers. Each reads a table of doubles that the host lays out once.

#include <span>
#include <vector>

#include "lib/kernels/matrix.hpp"
#include "lib/spec/schema.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

/// Batch::dense, on the device.
struct RawNumbers {
  const double* data;
  int stride;
};

std::vector<double> transform_table(std::span<const DenseColumn> columns);
/// `out` is fp32. A missing value gives 0.
void transform_dense(Stream stream, const Matrix& out, RawNumbers raw, const double* table);

/// A column of output that rises from 0 to 1 as a number goes from `low` to `high`, less `mean`.
/// It is 0 for a missing number. If `low` is NaN, it is 1 for a missing number, less `mean`.
struct Ramp {
  double column, low, high, mean;
};

std::vector<double> ramp_table(std::span<const Ramp> ramps);
void make_ramps(Stream stream, const Matrix& out, RawNumbers raw, const double* table);

}  // namespace sparsedist
