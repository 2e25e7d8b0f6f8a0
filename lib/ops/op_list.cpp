// The operations that a job can name.

#include "lib/ops/node_keys.hpp"

#define SPARSEDIST_OPS(OP) \
  OP(attention)            \
  OP(batch_norm)           \
  OP(bucketize)            \
  OP(committee)            \
  OP(concat)               \
  OP(cross)                \
  OP(cross_ids)            \
  OP(dense)                \
  OP(dot)                  \
  OP(dropout)              \
  OP(fm)                   \
  OP(fold)                 \
  OP(hstu_block)           \
  OP(ids)                  \
  OP(layer_norm)           \
  OP(linear)               \
  OP(lookup)               \
  OP(match)                \
  OP(mix)                  \
  OP(pool)                 \
  OP(popularity)           \
  OP(position_weights)     \
  OP(positions)            \
  OP(product)              \
  OP(ramps)                \
  OP(relu)                 \
  OP(repeat)               \
  OP(running_sum)          \
  OP(sasrec_block)         \
  OP(sigmoid)              \
  OP(silu)                 \
  OP(slice)                \
  OP(softmax)              \
  OP(sum)                  \
  OP(tanh)                 \
  OP(tokens)               \
  OP(truncate)             \
  OP(unit)

#define SPARSEDIST_DECLARE(name) extern const OpDef name##_op;
#define SPARSEDIST_POINT_TO(name) &name##_op,

namespace sparsedist {

SPARSEDIST_OPS(SPARSEDIST_DECLARE)

std::vector<const OpDef*> all_ops() { return {SPARSEDIST_OPS(SPARSEDIST_POINT_TO)}; }

}  // namespace sparsedist
