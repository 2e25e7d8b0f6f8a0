#pragma once

#include "io/data/read/row_reader.hpp"
#include "io/data/read/sample_parser.hpp"
#include "io/data/read/source.hpp"

namespace sparsedist {

/// Text in which each line names its own columns.
class LineSource : public Source {
 public:
  LineSource(const Input& input, const Recipe& recipe);

  bool can_seek() const final { return reader_.can_seek(); }
  Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) final;

 protected:
  /// Fills in the cells, which are empty, from a line that is not. Returns whether it is a sample.
  virtual bool cut(std::string_view line) = 0;

  /// The job's columns, each once.
  const std::vector<std::string>& names() const { return names_; }
  void set_cell(std::size_t column, std::string_view text);
  /// Makes the cell a list, to which the caller adds.
  std::vector<std::string>& list_of(std::size_t column);
  void note_unused(std::string_view name);

 private:
  void add_sample(std::string_view line, Samples& samples);

  const Recipe& recipe_;
  RowReader reader_;
  std::int64_t skipped_lines_;
  std::int64_t first_row_;
  std::vector<std::string> names_;
  Columns columns_;
  SampleParser parser_;

  std::vector<std::string> texts_;
  std::vector<std::string_view> cells_;
  std::vector<SampleParser::List> lists_;
  // Within a piece:
  std::vector<bool> is_present_;
  std::set<std::string, std::less<>> unused_;
};

/// Shows `use` the lines of a file's first 4 MiB.
void visit_first_lines(const Input& input, const DataSpec& spec,
                       const std::function<void(std::string_view)>& use);

}  // namespace sparsedist
