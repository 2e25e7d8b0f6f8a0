#pragma once

// What the built-in models are made of.

#include <span>

#include "lib/ops/ops.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// An output for each task.
using Outputs = std::vector<Value>;

/// Layers NAME.0, NAME.1, ..., each with a ReLU, and with the spec's batch norm and dropout.
Value hidden_layers(const std::string& name, Value x, std::span<const int> widths,
                    const ModelSpec& spec);

/// The dense columns and their ramps, if there are any.
std::optional<Value> numbers(Tracer& tracer, const ModelSpec& spec, Side side = Side::query);
/// The `bottom` layers over those, if the data has them.
std::optional<Value> bottom(Tracer& tracer, const ModelSpec& spec, std::vector<int> widths);
/// Each feature's pooled vector.
std::vector<Value> feature_vectors(Tracer& tracer);
/// Likewise, but a history's is weighted by attention to the sample's own values.
std::vector<Value> attended_vectors(Tracer& tracer, const ModelSpec& spec);
/// Their pairs' dot products, if they are of one width and not too many.
std::optional<Value> affordable_dots(const std::vector<Value>& vectors);

/// The last layer of a task, which starts out predicting its mean.
Value head(const std::string& name, Value x, const TaskSpec& task);
/// The `top` layers, all shared but the last.
Outputs top(Value x, const ModelSpec& spec);
/// All but the last of their widths.
std::span<const int> hidden_top(const ModelSpec& spec);

/// For each feature, a weight for each output and id, from a table beside the feature's own.
std::vector<Value> first_order_terms(Tracer& tracer, const ModelSpec& spec);
/// A factorisation machine's term, or for several outputs each one's weighted sum of the pairs.
std::optional<Value> pair_term(const std::string& name, const std::vector<Value>& vectors);
/// First-order terms and pairs: a model too stiff to learn rare ids by heart.
Outputs wide_model(Tracer& tracer, const ModelSpec& spec);

Outputs mmoe(Value x, const ModelSpec& spec);
Outputs ple(Value x, const ModelSpec& spec);
/// `two_tower`, `sasrec` or `hstu`.
Value retrieval_model(Tracer& tracer, const ModelSpec& spec);

}  // namespace sparsedist
