#pragma once

#include <array>
#include <span>
#include <vector>

#include "io/data/read/header.hpp"

namespace sparsedist {

/// What a text file's first rows say about how the others were written.
class Habits {
 public:
  /// Looks ahead from the first row, and comes back. `numeric` columns share their decimal mark.
  Habits(RowReader& reader, const Header& header, std::span<const int> numeric);

  Mark mark_of(int column) const { return marks_[column]; }

  /// Whether the row just read is one of totals, which only others like it follow.
  bool is_summary(RowReader& reader) const {
    return reader.is_near_end() && is_summary_at_end(reader);
  }

 private:
  /// What makes a row look like one of totals.
  enum Sign { none, named_so, without_ids };

  Sign sign_of(std::span<const std::string_view> cells) const;
  bool is_summary_at_end(RowReader& reader) const;

  Columns columns_;
  std::vector<Mark> marks_;
  std::array<bool, 3> is_ordinary_{true};  ///< for each sign: samples in this file have it too
};

}  // namespace sparsedist
