#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/data/array.hpp"

namespace sparsedist {

/// One feature's ids: sample i owns ids[offsets[i], offsets[i + 1]).
struct IdColumn {
  IdColumn() { offsets.push_back(0); }
  /// Makes a bag of the ids added since the last one.
  void close_bag() { offsets.push_back(ids.size()); }
  /// Text is kept as bags of bytes.
  void add_text(std::string_view text) {
    for (const unsigned char byte : text) ids.push_back(byte);
    close_bag();
  }
  std::string text(std::int64_t i) const {
    return {ids.data() + offsets[i], ids.data() + offsets[i + 1]};
  }

  Array<std::int64_t> offsets;
  Array<std::uint64_t> ids;
};

/// How often each value of a label occurs. Past `most` values, the rest count as one.
struct LabelCounts {
  void add(const std::string& value, std::int64_t count = 1);
  void add(const LabelCounts& other);
  /// As in "'no' (12), 'y' (3)", the commonest first.
  std::string listed() const;
  auto members() { return std::tie(counts, most); }

  std::map<std::string, std::int64_t> counts;
  std::size_t most = 20;
};

inline void add_each(std::vector<LabelCounts>& sums, const std::vector<LabelCounts>& others) {
  for (std::size_t i = 0; i < others.size(); ++i) sums[i].add(others[i]);
}

/// A run of samples being converted, column by column.
struct Samples {
  Samples(std::size_t dense_columns, std::size_t feature_count, std::size_t targets = 0)
      : dense(dense_columns), features(feature_count), target_values(targets) {}

  std::int64_t size() const { return labels.size(); }
  /// Keeps the first `count` samples, and drops a partly added one.
  void truncate(std::int64_t count);
  void clear();

  Array<float> labels;  ///< -1 may stand for 0
  Array<float> weights;
  std::vector<Array<double>> dense;
  std::vector<IdColumn> features;
  LabelCounts unlisted_labels;  ///< those that data.label names on neither side
  /// For each target, likewise; or its classes.
  std::vector<LabelCounts> target_values;
  Array<std::int64_t> lines;  ///< of a text file's samples, counted from 1 within their piece
};

}  // namespace sparsedist
