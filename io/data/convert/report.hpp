#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "io/data/samples.hpp"

namespace sparsedist {

/// What reading an input showed. A converted file keeps it, so that reuse gives the same answers.
struct Report {
  auto members() {
    return std::tie(samples, positives, content_hash, bad_rows, examples, notes, unlisted_labels,
                    target_values, target_counts, is_present, unmatched);
  }

  std::int64_t samples = 0;
  std::int64_t positives = 0;
  std::uint64_t content_hash = 0;
  std::int64_t bad_rows = 0;
  std::vector<std::string> examples;  ///< the first bad rows, with their file, line and cause
  std::vector<std::string> notes;
  LabelCounts unlisted_labels;
  std::vector<LabelCounts> target_values;   ///< see Samples
  std::vector<std::int64_t> target_counts;  ///< how many samples have each target
  std::map<std::string, bool> is_present;   ///< see Piece
  std::vector<std::int64_t> unmatched;      ///< likewise
};

}  // namespace sparsedist
