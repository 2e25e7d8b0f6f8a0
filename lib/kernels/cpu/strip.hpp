#pragma once

// A strip is a few neighbouring rows of a sequence's lower triangle: the cells (i, j), j <= i, of
// some places i. Its matrices are too small for a library call to pay, which would also compute
// the upper triangle.

#include <cstdint>

#include "lib/kernels/cpu/registers.hpp"
#include "lib/kernels/matrix.hpp"

namespace sparsedist::cpu {

/// Rows and columns are padded to a multiple of this, the floats in the widest register.
inline constexpr int padding = 16;

/// Row r of a strip's cells belongs to place top + r, and is padded to whole registers.
struct Strip {
  static constexpr int most_rows = 32;

  int top;  ///< a multiple of most_rows
  int rows;

  int end() const { return top + rows; }
};

/// One head of one sequence, within a matrix of tokens.
struct Window {
  std::int64_t first_row;
  int rows;
  int first_column;
  int columns;
};

/// to = scale * the window, padded with zeros.
void copy_in(FloatRows to, const Matrix& from, Window window, float scale = 1);
/// Stores or adds scale * from.
void copy_out(const Target& to, Window window, FloatRows from, float scale = 1);
void transpose(FloatRows to, FloatRows from, int rows, int columns);

// Below, `own` has a row for each of the strip's, and `all` one for each place of the sequence.

/// cells(i, j) = own_i . all_j. The padding gets any values.
void dot_with_past(Strip strip, FloatRows cells, FloatRows own, FloatRows all_transposed,
                   int width);
/// own_i = the sum over j <= i of cells(i, j) all_j. No later row has any effect, even a NaN.
void gather_from_past(Strip strip, FloatRows own, FloatRows cells, FloatRows all, int width);
/// all_j += the sum over i >= j of cells(i, j) own_i, where the cells' padding is zero. The strip's
/// own rows of `all`, which no earlier strip reaches, are overwritten.
void spread_to_past(Strip strip, FloatRows all, FloatRows cells, FloatRows own, int width);

}  // namespace sparsedist::cpu
