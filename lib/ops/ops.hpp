#pragma once

// The operations that the built-in models and other operations call. One that does not fit its
// inputs throws InputError. A `name` prefixes a layer's parameters and keys its randomness.

#include <optional>

#include "lib/ops/tracer.hpp"
#include "lib/spec/activation.hpp"

namespace sparsedist {

/// Which tower reads a column. Without retrieval, all are the query's.
enum class Side { query, item };
constexpr auto names(Side) { return std::array{"query", "item"}; }

inline Side side_of(const auto& column) { return column.is_of_item ? Side::item : Side::query; }

/// All dense columns of one side, transformed, in the schema's order.
Value dense_columns(Tracer& tracer, Side side = Side::query);
/// Each `quantile` column as up to `bins` values, of which each rises from 0 to 1 across its share
/// of the rows, and one more that marks a missing value. So a layer can learn any curve of it.
Value ramps(Tracer& tracer, int bins, Side side = Side::query);
/// `feature` counts within the schema. One that describes the item has the items' rows.
Value feature_ids(Tracer& tracer, int feature);
/// Folds the ids to the table's rows and pools those rows, by default as the table says. A bag's
/// j-th id is weighted by column j, or by the last column if there are too few.
Value lookup(const std::string& table, Value ids, std::optional<Value> weights = {},
             std::optional<Pooling> pooling = {});

/// The same for every sample.
Value learned_vector(Tracer& tracer, const std::string& name, int width, float start);

/// Where a layer starts, if not uniform within 1 / sqrt(inputs).
struct LayerStart {
  std::optional<float> bound;  ///< of its weights
  std::optional<float> bias;
  bool has_bias = true;  ///< a batch norm would only take it away
};

Value linear(const std::string& name, Value x, int width, Activation function = Activation::none,
             LayerStart start = {});
/// Over the global batch, and in evaluation by running means.
Value batch_norm(const std::string& name, Value x);
/// x0 * (U V x + bias) + x, where V has `rank` rows.
Value cross(const std::string& name, Value x0, Value x, int rank);
Value dropout(const std::string& name, Value x, double rate);
Value activation(Value x, Activation function);
Value silu(Value x);
/// With no gain or bias.
Value plain_layer_norm(Value x, double epsilon);
/// Each row at length 1.
Value unit(Value x);

Value concat(const std::vector<Value>& parts);
Value slice(Value x, int first_column, int width);
Value sum(const std::vector<Value>& terms);
Value product(const std::vector<Value>& factors);
/// The experts, weighted by the softmax of a gate for each.
Value mix(const std::vector<Value>& experts, Value gates);
/// The members' mean. As a task's output, each member learns the task on its own.
Value committee(const std::vector<Value>& members);
/// The dot product of every pair, in the order (0,1), (0,2), ..., (1,2), ...
Value dot_interaction(const std::vector<Value>& vectors);
/// The sum of those dot products.
Value fm_interaction(const std::vector<Value>& vectors);

/// Passes no gradient.
Value calibrated(Value output, Calibration line);
/// A task's loss, as a weighted mean over the global batch, times the task's weight and `share`.
Value task_loss(Value output, int task, double share = 1);

}  // namespace sparsedist
