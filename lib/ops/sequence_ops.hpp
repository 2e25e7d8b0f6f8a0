#pragma once

// The operations on sequences, and those of retrieval.

#include "lib/kernels/attention.hpp"
#include "lib/kernels/jagged.hpp"
#include "lib/ops/ops.hpp"

namespace sparsedist {

void expect_tokens(std::string_view operation, Value value);
/// For what is learned by place: a history's length, or a guess for a list.
int usual_length(Value sequence);

/// A row for each id of a list, or for each event of a history, with its own bag. Looking them up
/// gives a sequence of vectors. With `like`, the two must be equally long in every sample.
Value tokens(Value ids, std::optional<Value> like = {});
/// A sample's vector for each of its tokens.
Value repeat(Value x, Value like);
/// From tokens to their sample.
Value pool(Value x, Reduction by, std::optional<Value> weights = {});
/// The sum of a token and those before it, over the root of their count.
Value running_sum(Value x);
/// Of one column, over each sequence.
Value softmax(Value x);
/// scale x + a learned vector for each of the first `length` places.
Value positions(const std::string& name, Value x, int length, double scale);

struct AttentionSpec {
  int heads = 1;
  Weighting weighting = Weighting::softmax;
  double dropout = 0;
  /// If it is not 0, biases are learned for so many distances and, if the history has times, for
  /// ages. Under `silu` it also divides the output.
  int length = 0;
};

/// Each token attends to itself and to those before it.
Value attention(const std::string& name, Value queries, Value keys, Value values,
                const AttentionSpec& spec);
Value sasrec_block(const std::string& name, Value x, int heads, double dropout_rate);
Value hstu_block(const std::string& name, Value x, int heads, double dropout_rate);

/// Widens a query or an item, so that their match gains the logarithm of the item's popularity.
Value with_popularity(Value x);
/// The output of a retrieval task: a query's dot product with its sample's item. Of a sequence of
/// queries, the last one counts.
Value match(Value query, Value item);
/// Of such an output.
Value retrieval_loss(Value matched);

}  // namespace sparsedist
