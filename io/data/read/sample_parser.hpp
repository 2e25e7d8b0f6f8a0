#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/data/read/columns.hpp"

namespace sparsedist {

/// Makes a sample of a row's cells of text.
class SampleParser {
 public:
  /// The items of a cell, where the format itself tells them apart.
  using List = std::optional<std::vector<std::string>>;

  /// Refers to all three for as long as it lives.
  SampleParser(const Recipe& recipe, const std::vector<std::string>& names, const Columns& columns);

  void set_marks(const std::function<Mark(int column)>& mark_of);

  /// `lists` is empty, or has an entry for each cell. A refusal names the column, and may leave a
  /// part of the sample behind.
  void add(std::span<const std::string_view> cells, Samples& samples,
           std::span<const List> lists = {});

 private:
  std::string_view cell(int column);
  const List& list(int column);
  void add_numbers(Samples& samples);
  void add_vector(std::size_t first, Samples& samples);
  void add_bags(Samples& samples);
  void add_answers(Samples& samples);

  const Recipe& recipe_;
  const std::vector<std::string>& names_;
  const Columns& columns_;
  CellReaders readers_;
  std::size_t first_text_;

  // Of the row being read:
  std::span<const std::string_view> cells_;
  std::span<const List> lists_;
  int column_ = 0;
  std::vector<std::string_view> items_;
};

}  // namespace sparsedist
