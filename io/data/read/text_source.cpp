#include "io/data/read/habits.hpp"
#include "io/data/read/sample_parser.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

class TextSource final : public Source {
 public:
  TextSource(const Input& input, const Recipe& recipe)
      : recipe_(recipe),
        reader_(input.path, recipe.spec),
        header_(read_header(reader_, input, recipe)),
        first_row_(reader_.position()),
        habits_(reader_, header_, header_.columns.numeric()),
        parser_(recipe, header_.names, header_.columns) {
    notes = header_.notes;
    parser_.set_marks([&](int column) { return habits_.mark_of(column); });
  }

  bool can_seek() const override { return reader_.can_seek(); }

  std::vector<std::string> column_names() const override { return header_.names; }

  Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) override {
    if (header_.names.empty()) return {.is_last = true};
    const std::int64_t stop = reader_.seek_piece(first_row_, index, piece_divisor, begin);
    Piece piece{.begin = reader_.position(), .lines = index == 0 ? header_.lines : 0};
    while (reader_.position() < stop && read_row(piece, samples)) {
    }
    piece.end = reader_.position();
    return piece;
  }

 private:
  /// Returns whether to go on.
  bool read_row(Piece& piece, Samples& samples) {
    using enum RowReader::Outcome;
    const std::int64_t begin = reader_.position();
    const RowReader::Outcome outcome = reader_.next_row();
    piece.is_last = outcome == end;
    if (outcome == end) return false;
    const std::int64_t line = piece.lines + 1;
    // Skipping a row of many lines as malformed could lose as many samples.
    if (outcome != row && (outcome != text_after_quote || reader_.lines() > 1)) {
      piece.fatal = BadRow{line, describe(outcome)};
    } else if (reader_.lines() > 1 && !recipe_.spec.quoting && swallows_rows(begin)) {
      piece.fatal = BadRow{
          line,
          fmt::format("a quote opens here and closes {} lines later, and those lines look like "
                      "rows; set data.quoting to none if they are, or to csv if they are not",
                      reader_.lines() - 1)};
    }
    if (piece.fatal) return false;

    const std::int64_t whole_samples = samples.size();
    try {
      if (outcome != row) throw InputError("{}", describe(outcome));
      if (reader_.row_is_blank()) {
        if (is_due_a_prediction()) add_sample(samples);
      } else if (const char* reason = habits_.why_skipped(reader_)) {
        piece.summaries.push_back({line, reason});
      } else {
        add_sample(samples);
      }
      if (samples.size() > whole_samples) samples.lines.push_back(line);
    } catch (const InputError& error) {
      samples.truncate(whole_samples);
      if (piece.examples.size() < bad_rows_shown) {
        piece.examples.push_back({line, error.what() + hint_for(begin)});
      }
      ++piece.bad_rows;
    }
    piece.lines += reader_.lines();
    return piece.bad_rows <= recipe_.spec.max_bad_rows;
  }

  std::string hint_for(std::int64_t begin) const {
    if (begin != first_row_ || recipe_.is_side_table) return "";
    return header_.lines == 0 ? " (if this line is a title, set data.skip_rows)"
                              : " (if this line holds units, set data.max_bad_rows)";
  }

  /// Of a blank row, which has no label. With one column, an empty line is a row of empty cells.
  bool is_due_a_prediction() {
    const std::size_t width = reader_.cells().size();
    if (recipe_.labelled || width != header_.names.size()) return false;
    const auto is_empty_line = [&] { return reader_.row_is_blank() && !reader_.row_has_quotes(); };
    return width > 1 ||
           !(is_empty_line() && reader_.is_near_end() && reader_.all_later_rows(is_empty_line));
  }

  /// Whether the first and most later lines of the row just read would be samples, were its quotes
  /// plain text.
  bool swallows_rows(std::int64_t begin) {
    const std::int64_t end = reader_.position(), later_lines = reader_.lines() - 1;
    reader_.seek(begin);
    reader_.set_quoting(Quoting::none);
    // A true cell of many lines leaves its first line short, unless it is the row's last.
    const bool begins_whole =
        reader_.next_row() == RowReader::Outcome::row && header_.fits(reader_.cells());
    std::int64_t rows = 0;
    while (begins_whole && reader_.position() < end &&
           reader_.next_row() == RowReader::Outcome::row) {
      if (!header_.fits(reader_.cells())) continue;
      try {
        Samples trial = recipe_.no_samples();
        add_sample(trial);
        ++rows;
      } catch (const InputError&) {
      }
    }
    reader_.set_quoting(Quoting::csv);
    reader_.seek(begin);
    reader_.next_row();
    return rows > 0 && 3 * rows >= later_lines;
  }

  void add_sample(Samples& samples) {
    header_.check_width(reader_.cells());
    parser_.add(reader_.cells(), samples);
  }

  const Recipe& recipe_;
  RowReader reader_;
  Header header_;
  std::int64_t first_row_;
  Habits habits_;
  SampleParser parser_;
};

}  // namespace

std::unique_ptr<Source> open_text(const Input& input, const Recipe& recipe) {
  return std::make_unique<TextSource>(input, recipe);
}

}  // namespace sparsedist
