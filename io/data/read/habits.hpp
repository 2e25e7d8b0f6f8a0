#pragma once

#include <span>
#include <vector>

#include "io/data/read/summaries.hpp"

namespace sparsedist {

/// What a text file's first rows say about how the others were written.
class Habits {
 public:
  /// Looks ahead from the first row, and comes back. `numeric` columns share their decimal mark.
  Habits(RowReader& reader, const Header& header, std::span<const int> numeric);

  Mark mark_of(int column) const { return marks_[column]; }

  /// Why the row just read is no sample, or null.
  const char* why_skipped(RowReader& reader) const { return summaries_.why_skipped(reader); }

 private:
  std::vector<Mark> marks_;
  Summaries summaries_;
};

}  // namespace sparsedist
