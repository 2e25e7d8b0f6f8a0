#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

Value trace_silu(NodeKeys& keys) {
  const Value x = keys.input();
  return product({x, activation(x, Activation::sigmoid)});
}

}  // namespace

extern const OpDef silu_op{"silu", "in: x", trace_silu};

}  // namespace sparsedist
