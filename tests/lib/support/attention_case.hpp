#pragma once

// The attention kernels on drawn inputs, and the same in plain float64 loops.

#include "lib/kernels/attention.hpp"
#include "tests/lib/support/device_matrix.hpp"

namespace sparsedist::testing {

struct AttentionCase {
  std::vector<int> lengths;
  int heads = 1;
  int key_width = 8;
  int value_width = 8;
  Weighting weighting = Weighting::softmax;
  Precision precision = Precision::fp32;
  float logit_scale = 0.5;
  float dropout = 0;
  int distances = 0;
  bool has_ages = false;
  int margin = 0;  ///< between rows
  int spare_rows = 3;
  bool accumulate = false;
  /// Where the gradients of the queries, keys and values go: one of three matrices, or -1.
  std::array<int, 3> targets{0, 1, 2};
};

struct AttentionResults {
  Numbers y;
  std::array<Numbers, 3> targets;
  Numbers by_distance, by_age;
};

class AttentionInputs {
 public:
  explicit AttentionInputs(const AttentionCase& of_case);

  AttentionResults run() const;
  AttentionResults reference() const;

 private:
  void add_row(AttentionResults& to, std::int64_t first, int i, int head) const;

  AttentionCase case_;
  std::mt19937 random_{7};

 public:
  std::vector<std::int64_t> offsets;
  Numbers queries, keys, values, dy, by_distance, by_age;
  std::vector<double> times;

 private:
  AttentionResults before_;
};

/// Of the kernels that are chosen now.
void expect_matches_reference(const AttentionCase& of_case);

}  // namespace sparsedist::testing
