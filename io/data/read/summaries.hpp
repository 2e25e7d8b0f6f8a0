#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/data/read/header.hpp"

namespace sparsedist {

/// Tells the rows that are no samples: totals, averages, and the header of a file that was
/// appended. A name alone is not enough, since `Total` is also a brand.
class Summaries {
 public:
  using Cells = std::span<const std::string_view>;

  explicit Summaries(const Header& header);

  /// Learns what samples look like, from each of the first rows.
  void survey(Cells cells);

  /// Why the row just read is no sample, or null.
  const char* why_skipped(RowReader& reader) const;

 private:
  /// A sum shows in its label, wherever it is. Other summaries count only at the file's end.
  enum class Kind { sample, sum, closing };

  bool repeats_header(Cells cells) const;
  Kind kind_of(Cells cells) const;
  bool holds_ids(int column) const;

  std::vector<std::string> names_;
  int label_, time_;
  std::vector<int> bags_;
  std::vector<std::int64_t> words_;  ///< in each column, less its numbers
  double largest_label_ = 1;
  bool has_whole_labels_ = true;
};

}  // namespace sparsedist
