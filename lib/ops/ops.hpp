#pragma once

// What models are made of, in C++ and in a job file's `model.graph`. An operation that does not
// fit its inputs throws InputError. A `name` prefixes a layer's parameters and keys its randomness.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/ops/tracer.hpp"
#include "lib/spec/activation.hpp"

namespace sparsedist {

// The batch.

/// All dense columns, transformed, in the schema's order.
Value dense_columns(Tracer& tracer);
Value dense_column(Tracer& tracer, const std::string& name);
Value feature_ids(Tracer& tracer, const Feature& feature);

// Ids.

Value fold(Value ids, std::int64_t modulus);
/// The first `length` ids of each bag.
Value truncate(Value ids, std::int64_t length);
/// A hashed id for every pair of ids.
Value cross_ids(Value a, Value b);
/// How many of the ascending boundaries are at most x, which is one wide. Passes no gradient.
Value bucketize(Value x, std::vector<float> boundaries);

// Tables.

struct LookupOptions {
  /// A bag's j-th id is weighted by column j, or by the last column if there are too few.
  std::optional<Value> weights;
  std::optional<Pooling> pooling;  ///< the table's, if not given
};

/// Folds the ids to the table's rows and pools those rows.
Value lookup(const std::string& table, Value ids, const LookupOptions& options = {});
/// One lookup for each feature of the schema.
std::vector<Value> lookup_features(Tracer& tracer);
/// A learned weight for each place in a bag, starting at 1.
Value position_weights(Tracer& tracer, const std::string& name, int length);

// Layers.

Value linear(const std::string& name, Value x, int width, Activation activation = Activation::none);
/// x0 * (U V x + bias) + x, where V has `rank` rows.
Value cross(const std::string& name, Value x0, Value x, int rank);
Value layer_norm(const std::string& name, Value x);
Value dropout(const std::string& name, Value x, double rate);
Value activation(Value x, Activation function);

// Combinations.

Value concat(const std::vector<Value>& parts);
Value slice(Value x, int first_column, int width);
Value sum(const std::vector<Value>& terms);
Value product(const std::vector<Value>& factors);
/// The dot product of every pair, in the order (0,1), (0,2), ..., (1,2), ...
Value dot_interaction(const std::vector<Value>& vectors);
/// The sum of those dot products.
Value fm_interaction(const std::vector<Value>& vectors);

}  // namespace sparsedist
