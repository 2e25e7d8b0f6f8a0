#include "io/data/read/line_source.hpp"

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::vector<std::string> distinct_columns(const Recipe& recipe) {
  const std::vector<std::string> all = recipe.column_names();
  const std::set<std::string> distinct(all.begin(), all.end());
  return {distinct.begin(), distinct.end()};
}

/// Returns how many there were.
std::int64_t skip_top_lines(RowReader& reader, const Input& input) {
  std::int64_t lines = 0;
  for (; lines < input.skip_rows && reader.skip_line() == RowReader::Outcome::row; ++lines)
    reader.forget_before(reader.position());
  return lines;
}

}  // namespace

LineSource::LineSource(const Input& input, const Recipe& recipe)
    : recipe_(recipe),
      reader_(input.path, recipe.spec),
      skipped_lines_(skip_top_lines(reader_, input)),
      first_row_(reader_.position()),
      names_(distinct_columns(recipe)),
      columns_(names_, recipe),
      parser_(recipe, names_, columns_),
      texts_(names_.size()),
      cells_(names_.size()),
      lists_(names_.size()) {}

Piece LineSource::read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) {
  const std::int64_t stop = reader_.seek_piece(first_row_, index, piece_divisor, begin);
  Piece piece{.begin = reader_.position(), .lines = index == 0 ? skipped_lines_ : 0};
  is_present_.assign(names_.size(), false);
  unused_.clear();
  while (reader_.position() < stop && piece.bad_rows <= recipe_.spec.max_bad_rows) {
    std::string_view line;
    const RowReader::Outcome outcome = reader_.next_line(line);
    piece.is_last = outcome == RowReader::Outcome::end;
    if (outcome == RowReader::Outcome::too_long)
      piece.fatal = BadRow{piece.lines + 1, describe(outcome)};
    if (outcome != RowReader::Outcome::row) break;
    ++piece.lines;
    const std::int64_t whole_samples = samples.size();
    try {
      if (!line.empty()) add_sample(line, samples);
      if (samples.size() > whole_samples) samples.lines.push_back(piece.lines);
    } catch (const InputError& error) {
      samples.truncate(whole_samples);
      if (piece.examples.size() < bad_rows_shown)
        piece.examples.push_back({piece.lines, error.what()});
      ++piece.bad_rows;
    }
  }
  piece.end = reader_.position();
  for (std::size_t c = 0; c < names_.size(); ++c) piece.is_present[names_[c]] = is_present_[c];
  piece.unused.insert(unused_.begin(), unused_.end());
  return piece;
}

void LineSource::add_sample(std::string_view line, Samples& samples) {
  for (std::string& text : texts_) text.clear();
  for (SampleParser::List& list : lists_) list.reset();
  if (!cut(line)) return;
  std::ranges::copy(texts_, cells_.begin());
  parser_.add(cells_, samples, lists_);
}

void LineSource::set_cell(std::size_t column, std::string_view text) {
  is_present_[column] = true;
  texts_[column] = text;
}

std::vector<std::string>& LineSource::list_of(std::size_t column) {
  is_present_[column] = true;
  return lists_[column] ? *lists_[column] : lists_[column].emplace();
}

void LineSource::note_unused(std::string_view name) {
  constexpr std::size_t most_names = 100, longest = 100;
  name = name.substr(0, longest);
  if (unused_.size() < most_names && !unused_.contains(name)) unused_.emplace(name);
}

void visit_first_lines(const Input& input, const DataSpec& spec,
                       const std::function<void(std::string_view)>& use) {
  RowReader reader(input.path, spec);
  skip_top_lines(reader, input);
  const std::int64_t end = reader.position() + (4 << 20);
  std::string_view line;
  while (reader.position() < end && reader.next_line(line) == RowReader::Outcome::row) {
    use(line);
  }
}

}  // namespace sparsedist
