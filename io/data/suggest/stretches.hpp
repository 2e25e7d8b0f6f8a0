#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "io/data/read/habits.hpp"

namespace sparsedist {

/// Reads a text file's rows: all of a small file, and of a large one stretches from all over it.
class StretchReader {
 public:
  StretchReader(const Input& input, const Recipe& recipe);

  const Header& header() const { return header_; }
  const Habits& habits() const { return habits_; }

  /// Visits about this share of the rows, and returns by how much all outnumber those.
  /// A refusal gets its place.
  double visit(double share, const std::function<void(std::span<const std::string_view>)>& use);

 private:
  const Input& input_;
  RowReader reader_;
  Header header_;
  Habits habits_;
};

}  // namespace sparsedist
