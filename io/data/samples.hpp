#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/data/array.hpp"

namespace sparsedist {

/// One feature's ids: sample i owns ids[offsets[i], offsets[i + 1]).
struct IdColumn {
  IdColumn() { offsets.push_back(0); }
  /// Makes a bag of the ids added since the last one.
  void close_bag() { offsets.push_back(ids.size()); }

  Array<std::int64_t> offsets;
  Array<std::uint64_t> ids;
};

/// How often each value of a label occurs. Past a few values, the rest count as one.
struct LabelCounts {
  void add(const std::string& value, std::int64_t count = 1);
  void add(const LabelCounts& other);
  /// As in "'no' (12), 'y' (3)", the commonest first.
  std::string listed() const;
  auto members() { return std::tie(counts); }

  std::map<std::string, std::int64_t> counts;
};

/// A run of samples being converted, column by column.
struct Samples {
  Samples(std::size_t dense_columns, std::size_t feature_count)
      : dense(dense_columns), features(feature_count) {}

  std::int64_t size() const { return labels.size(); }
  /// Keeps the first `count` samples, and drops a partly added one.
  void truncate(std::int64_t count);

  Array<float> labels;  ///< -1 may stand for 0
  Array<float> weights;
  std::vector<Array<double>> dense;
  std::vector<IdColumn> features;
  LabelCounts unlisted_labels;  ///< those that data.label names on neither side
};

}  // namespace sparsedist
