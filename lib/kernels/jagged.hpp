#pragma once

// Kernels between a row for each sequence and a row for each of its tokens.

#include "lib/kernels/matrix.hpp"
#include "lib/kernels/tokens.hpp"
#include "lib/spec/names.hpp"
#include "mpi/device.hpp"

namespace sparsedist {

enum class Reduction { sum, mean, last };
constexpr auto names(Reduction) { return std::array{"sum", "mean", "last"}; }

/// How much each token counts in its sequence.
struct TokenShares {
  Tokens tokens;
  Reduction by = Reduction::sum;
  Matrix weights;  ///< a further factor, in one column; may be empty
};

/// An empty sequence gives zeros.
void pool_tokens(Stream stream, const TokenShares& shares, const Target& pooled, const Matrix& x);
/// Its transpose.
void spread_to_tokens(Stream stream, const TokenShares& shares, const Target& x,
                      const Matrix& pooled);
void pooling_weights_backward(Stream stream, const TokenShares& shares, const Target& dweights,
                              const Matrix& dpooled, const Matrix& x);

/// The sum of each token and those before it, over the root of their count.
void sum_tokens_so_far(Stream stream, const Tokens& tokens, const Target& y, const Matrix& x);
void sum_tokens_so_far_backward(Stream stream, const Tokens& tokens, const Target& dx,
                                const Matrix& dy);

/// Of one column, over each sequence.
void softmax_tokens(Stream stream, const Tokens& tokens, const Matrix& y, const Matrix& x);
void softmax_tokens_backward(Stream stream, const Tokens& tokens, const Target& dx,
                             const Matrix& dy, const Matrix& y);

/// y = scale x + the row of `places`, in fp32, for the token's place; later ones share the last.
void add_places(Stream stream, const Tokens& tokens, const Matrix& y, const Matrix& x, float scale,
                const Matrix& places);
void sum_by_place(Stream stream, const Tokens& tokens, const Matrix& sums, const Matrix& x);

/// Each sequence's query times its last token; NaN if it has none. `scores` is in fp32.
void dot_with_last(Stream stream, const Tokens& tokens, const Matrix& scores, const Matrix& queries,
                   const Matrix& x);

}  // namespace sparsedist
