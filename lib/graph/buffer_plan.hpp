#pragma once

#include <cstdint>
#include <vector>

#include "lib/graph/stages.hpp"
#include "lib/spec/precision.hpp"

namespace sparsedist {

/// Columns of a matrix in an arena. Offsets are in bytes a row, so one plan fits any batch.
struct Location {
  int space = sample_space;
  std::int64_t offset = 0;
  int stride = 0;
  int first_column = 0;
  int width = 0;
  Precision precision = Precision::fp32;
};

enum class GradientWrite { none, overwrite, accumulate };

struct NodeBuffers {
  struct Columns {
    int node, first, width;
  };

  Location value;
  Location gradient;
  bool has_gradient = false;
  std::vector<GradientWrite> input_writes;
  /// Gradient columns that nothing has written yet, though this node will add to them.
  std::vector<Columns> clears;
};

/// What each row of a space needs.
struct RowBytes {
  std::int64_t early = 0;
  std::int64_t arena = 0;
};

/// Where every value and gradient lives. Early values belong to their batch. The others share their
/// space's arena, in which memory is reused once its contents are dead, and a concatenation's
/// inputs are computed in place.
struct BufferPlan {
  std::vector<NodeBuffers> nodes;
  std::vector<RowBytes> spaces;
};

BufferPlan plan_buffers(const Graph& graph, const Stages& stages, Precision precision,
                        bool is_training);

}  // namespace sparsedist
