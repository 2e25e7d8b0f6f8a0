#include "io/data/read/cells.hpp"
#include "io/data/read/header.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Piece i holds the rows that begin in the ith run of this many bytes below the header.
constexpr std::int64_t text_piece_bytes = 1 << 20;

class TextSource final : public Source {
 public:
  TextSource(const Input& input, const Recipe& recipe)
      : recipe_(recipe),
        parser_(recipe.spec),
        reader_(input.path),
        header_(read_header(reader_, input, recipe)),
        first_row_(reader_.position()) {
    notes = header_.notes;
  }

  bool can_seek() const override { return reader_.can_seek(); }

  Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) override {
    if (header_.names.empty()) return {.is_last = true};
    const std::int64_t start = first_row_ + index * text_piece_bytes;
    const std::int64_t stop = start + text_piece_bytes;
    if (index == 0) begin = first_row_;
    reader_.forget_before(start - 1);
    reader_.read_ahead_to(stop);
    reader_.seek(begin.value_or(start - 1));
    // The guess is wrong where this line break lies within quotes.
    if (!begin) reader_.skip_line();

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
    if (outcome != row && outcome != text_after_quote) {
      piece.fatal = BadRow{piece.lines + 1, describe(outcome)};
      return false;
    }
    const std::int64_t whole_samples = samples.size();
    try {
      if (outcome != row) throw InputError("{}", describe(outcome));
      if (!is_filler()) add_sample(samples);
    } catch (const InputError& error) {
      samples.truncate(whole_samples);
      if (piece.examples.size() < bad_rows_shown) {
        const bool may_be_title = begin == first_row_ && header_.lines == 0;
        piece.examples.push_back(
            {piece.lines + 1,
             fmt::format("{}{}", error.what(),
                         may_be_title ? " (if this line is a title, set data.skip_rows)" : "")});
      }
      ++piece.bad_rows;
    }
    piece.lines += reader_.lines();
    return piece.bad_rows <= recipe_.spec.max_bad_rows;
  }

  /// A row with nothing but delimiters has no label, but it is due a prediction.
  bool is_filler() const {
    const std::size_t width = reader_.cells().size();
    return reader_.row_is_blank() &&
           (recipe_.labelled || width == 1 || width != header_.names.size());
  }

  void add_sample(Samples& samples) const {
    header_.check_width(reader_.cells());
    const std::string_view* cells = reader_.cells().data();
    const auto& features = recipe_.spec.features;
    int column = 0;
    const auto cell = [&](int index) { return trim(cells[column = index]); };
    try {
      samples.labels.push_back(header_.label < 0 ? 0 : parser_.label(cell(header_.label)));
      samples.weights.push_back(header_.weight < 0 ? 1 : parser_.weight(cell(header_.weight)));
      for (std::size_t d = 0; d < header_.dense.size(); ++d) {
        samples.dense[d].push_back(parser_.dense(cell(header_.dense[d])));
      }
      for (std::size_t f = 0; f < header_.bags.size(); ++f) {
        const std::string_view text = cell(header_.bags[f]);
        IdColumn& bags = samples.features[f];
        if (f < features.size()) {
          parser_.add_ids(text, features[f], bags);
        } else {
          for (const unsigned char byte : text) bags.ids.push_back(byte);
        }
        bags.close_bag();
      }
    } catch (const InputError& error) {
      throw InputError("column {}: {}", in_quotes(header_.names[column]), error.what());
    }
  }

  const Recipe& recipe_;
  CellParser parser_;
  RowReader reader_;
  Header header_;
  std::int64_t first_row_;
};

}  // namespace

std::unique_ptr<Source> open_text(const Input& input, const Recipe& recipe) {
  return std::make_unique<TextSource>(input, recipe);
}

}  // namespace sparsedist
