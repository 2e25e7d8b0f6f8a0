#include "lib/kernels/batch_norm.hpp"

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

BatchNorm norm_of(const Call& call) {
  const bool trains = call.workspace().is_training;
  return {call.node().width,
          call.master(0),
          call.master(1),
          call.statistic(2),
          call.statistic(3),
          trains ? call.pool().shared.data() : nullptr,
          trains ? call.pool().merged.data() : nullptr};
}

void offer_batch_moments(const Call& call) {
  offer_moments(call.stream, norm_of(call), call.workspace().rank, call.input(0), call.scratch());
}

void merge_batch_moments(const Call& call) {
  merge_moments(call.stream, norm_of(call), call.workspace().ranks);
}

void batch_norm_forward(const Call& call) {
  batch_norm(call.stream, norm_of(call), call.output(), call.input(0));
}

void offer_batch_slopes(const Call& call) {
  const BatchNorm norm = norm_of(call);
  offer_slopes(call.stream, norm, call.output_gradient(), call.input(0), call.scratch());
  // Before the ranks sum them, since the dense all-reduce will.
  const std::size_t bytes = norm.width * sizeof(float);
  copy_bytes(call.stream, call.master_gradient(1), norm.shared, bytes);
  copy_bytes(call.stream, call.master_gradient(0), norm.shared + BatchNorm::aligned(norm.width),
             bytes);
}

void batch_norm_input_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    batch_norm_backward(call.stream, norm_of(call), *dx, call.output_gradient(), call.input(0));
}

constexpr AcrossRanks batch_moments{BatchNorm::slot_floats, offer_batch_moments,
                                    merge_batch_moments, offer_batch_slopes};

}  // namespace

extern const OpDef batch_norm_op{
    "batch_norm",
    "in: x",
    [](NodeKeys& keys) { return batch_norm(keys.name(), keys.input()); },
    batch_norm_forward,
    batch_norm_input_backward,
    {},
    &batch_moments};

Value batch_norm(const std::string& name, Value x) {
  if (x.node().space != sample_space) {
    throw InputError("batch_norm needs a row for each sample, but '{}' has {}; use layer_norm",
                     x.node().name, x.space().described());
  }
  const Initializer ones{Initializer::Kind::constant, 1};
  const int width = x.width();
  return x.tracer().add({.name = name, .op = &batch_norm_op, .width = width}, {x},
                        {{"weight", {width}, ones},
                         {"bias", {width}, {}},
                         {"mean", {width}, {}, false},
                         {"variance", {width}, ones, false}});
}

}  // namespace sparsedist
