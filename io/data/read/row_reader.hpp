#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "io/data/array.hpp"
#include "io/data/read/byte_stream.hpp"

namespace sparsedist {

/// Cuts delimited text into rows and cells. Lines end in LF, CRLF or CR, and a cell in double
/// quotes may hold delimiters, line breaks and doubled quotes.
class RowReader {
 public:
  enum class Outcome { row, end, text_after_quote, open_quote, too_long, too_wide };

  /// Starts after any byte-order mark. Refuses a file that is not text, or is UTF-16.
  explicit RowReader(const std::string& path);

  bool can_seek() const { return !stream_.is_compressed(); }
  void set_delimiter(char delimiter) { delimiter_ = delimiter; }

  /// In bytes, after decompression.
  std::int64_t position() const { return position_; }
  void seek(std::int64_t position) { position_ = position; }
  /// Gives up the text before `position`, to which the reader may then never return.
  void forget_before(std::int64_t position);
  void read_ahead_to(std::int64_t position);

  /// Moves past the next line break, quoted or not.
  Outcome skip_line();
  /// Moves past the next row, unless the outcome is one of the last three.
  Outcome next_row();
  /// The last row's, without their quotes. Valid until the reader is next used.
  std::span<const std::string_view> cells() const { return {cells_.begin(), cells_.end()}; }
  /// How many lines the last row took.
  std::int64_t lines() const { return lines_; }
  bool row_is_blank() const;

  /// Shows `visit` the cells of each remaining row that is not blank, while it returns true.
  /// Returns whether the text ended. Any refusal gets its place; the next row is on `line`.
  bool visit_rows(std::int64_t line,
                  const std::function<bool(std::span<const std::string_view>)>& visit);

 private:
  template <class Scan>
  Outcome scan_with_enough_text(Scan scan);
  const char* scan_row(const char* at, Outcome& outcome);
  const char* scan_quoted(const char* at);
  const char* text_end() const { return text_.end(); }

  ByteStream stream_;
  Array<char> text_;  ///< followed by line feeds, which stop every scan
  std::int64_t text_begin_ = 0;
  bool has_all_text_ = false;
  std::int64_t position_ = 0;
  char delimiter_ = ',';

  Array<std::string_view> cells_;
  Array<char> unquoted_;
  std::int64_t lines_ = 0;
};

/// The cause, for a message, of any outcome but the first two.
std::string describe(RowReader::Outcome outcome);

}  // namespace sparsedist
