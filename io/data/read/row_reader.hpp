#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/data/array.hpp"
#include "io/data/data_spec.hpp"
#include "io/data/read/byte_stream.hpp"

namespace sparsedist {

/// Cuts delimited text into rows and cells. Lines end in LF, CRLF or CR, and a cell in double
/// quotes may hold delimiters, line breaks and doubled quotes. Under `backslash` quoting, so may
/// any cell that escapes them.
class RowReader {
 public:
  enum class Outcome { row, end, text_after_quote, open_quote, too_long, too_wide };

  /// Starts after any byte-order mark. Refuses a file that is not text.
  RowReader(const std::string& path, const DataSpec& spec);

  static constexpr std::size_t longest_delimiter = 64;

  bool can_seek() const { return !stream_->is_compressed(); }
  void set_delimiter(std::string delimiter) { delimiter_ = std::move(delimiter); }
  const std::string& delimiter() const { return delimiter_; }
  void set_quoting(Quoting quoting) { quoting_ = quoting; }
  /// Where spaces divide the cells, a row that has too many is taken to be aligned by spaces.
  void expect_width(std::size_t cells) { aligned_width_ = delimiter_ == " " ? cells : 0; }

  /// In bytes, after decompression.
  std::int64_t position() const { return position_; }
  void seek(std::int64_t position) { position_ = position; }
  /// Gives up the text before `position`, to which the reader may then never return.
  void forget_before(std::int64_t position);
  void read_ahead_to(std::int64_t position);

  /// Goes to the first row of piece `index`, or without `begin` to a guess at it. Returns where the
  /// piece stops: it holds the rows that begin in the `index`th run of 1 MiB / `divisor` from
  /// `first_row` on.
  std::int64_t seek_piece(std::int64_t first_row, std::int64_t index, int divisor,
                          std::optional<std::int64_t> begin);

  /// Moves past the next line break, quoted or not.
  Outcome skip_line();
  /// Likewise, and gives the line, trimmed. It is valid until the reader is next used.
  Outcome next_line(std::string_view& line);
  /// Moves past the next row, unless the outcome is one of the last three.
  Outcome next_row();
  /// The last row's, without their quotes. Valid until the reader is next used.
  std::span<const std::string_view> cells() const { return {cells_.begin(), cells_.end()}; }
  /// How many lines the last row took.
  std::int64_t lines() const { return lines_; }
  bool row_is_blank() const;
  bool row_has_quotes() const { return row_has_quotes_; }

  /// Whether only a few kilobytes follow the last row. The cells must be asked for again.
  bool is_near_end() { return text_begin_ + text_.size() - position_ <= near_bytes && ends_soon(); }
  /// Whether `holds()` after each later row. Comes back to the last row. Only for use near the end.
  bool all_later_rows(const std::function<bool()>& holds);

  /// Shows `visit` the cells of each remaining row that is not blank, while it returns true.
  /// Returns whether the text ended. Any refusal gets its place; the next row is on `line`.
  bool visit_rows(std::int64_t line,
                  const std::function<bool(std::span<const std::string_view>)>& visit);

 private:
  static constexpr std::int64_t near_bytes = 4096;

  bool ends_soon();
  void repeat_row(std::int64_t begin);
  template <class Scan>
  Outcome scan_with_enough_text(Scan scan);
  const char* scan_row(const char* at, Outcome& outcome);
  const char* scan_quoted(const char* at);
  const char* scan_escaped_row(const char* at, Outcome& outcome);
  const char* scan_escaped_cell(const char* at, bool is_quoted);
  const char* take_escape(const char* at);
  void drop_aligning_spaces();
  const char* text_end() const { return text_.end(); }

  std::unique_ptr<ByteStream> stream_;
  Array<char> text_;  ///< followed by line feeds, which stop every scan
  std::int64_t text_begin_ = 0;
  bool has_all_text_ = false;
  std::int64_t position_ = 0;
  std::string delimiter_ = ",";
  Quoting quoting_;
  std::size_t aligned_width_ = 0;

  Array<std::string_view> cells_;
  Array<char> unquoted_;
  std::int64_t row_begin_ = 0;
  std::int64_t lines_ = 0;
  bool row_has_quotes_ = false;
};

/// The cause, for a message, of any outcome but the first two.
std::string describe(RowReader::Outcome outcome);

}  // namespace sparsedist
