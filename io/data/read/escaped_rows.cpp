// RowReader under `data.quoting: backslash`, as MySQL, PostgreSQL, Spark and Python write it.

#include <cstring>

#include "io/data/limits.hpp"
#include "io/data/read/row_reader.hpp"

namespace sparsedist {
namespace {

bool is_line_break(char c) { return c == '\n' || c == '\r'; }
int line_break_size(const char* at) { return at[0] == '\r' && at[1] == '\n' ? 2 : 1; }

bool begins_with(const char* at, const std::string& text) {
  return *at == text[0] && std::memcmp(at, text.data(), text.size()) == 0;
}

}  // namespace

const char* RowReader::scan_escaped_row(const char* at, Outcome& outcome) {
  const auto skip_padding = [&] {
    while ((*at == ' ' || *at == '\t') && *at != delimiter_[0]) ++at;
  };
  // With room for all the text, the earlier cells of this row never move.
  unquoted_.reserve(text_.size() + 1);
  for (;; at += delimiter_.size()) {
    skip_padding();
    const char* cell = unquoted_.end();
    if (*at == '"') {
      row_has_quotes_ = true;
      at = scan_escaped_cell(at + 1, true);
      if (at >= text_end()) {
        outcome = Outcome::open_quote;
        return text_end();
      }
      ++at;
      skip_padding();
      if (!is_line_break(*at) && !begins_with(at, delimiter_)) outcome = Outcome::text_after_quote;
    }
    at = scan_escaped_cell(at, false);
    cells_.push_back({cell, std::as_const(unquoted_).end()});
    if (is_line_break(*at)) return at + line_break_size(at);
    if (cells_.size() == max_columns) {
      outcome = Outcome::too_wide;
      return at;
    }
  }
}

/// Adds the cell's text to `unquoted_`. Returns what ends it.
const char* RowReader::scan_escaped_cell(const char* at, bool is_quoted) {
  while (at < text_end()) {
    if (*at == '\\' && at + 1 < text_end()) {
      at = take_escape(at + 1);
    } else if (is_quoted && at[0] == '"' && at[1] == '"') {
      unquoted_.push_back('"');
      at += 2;
    } else if (is_quoted ? *at == '"' : is_line_break(*at) || begins_with(at, delimiter_)) {
      break;
    } else {
      lines_ += is_line_break(*at) && line_break_size(at) == 1;
      unquoted_.push_back(*at++);
    }
  }
  return at;
}

/// `at` follows a backslash. Before an ordinary letter that stays, as in a path or in `\N`.
const char* RowReader::take_escape(const char* at) {
  if (is_line_break(*at)) {
    ++lines_;
    unquoted_.push_back('\n');
    return std::min(at + line_break_size(at), text_end());
  }
  if (const std::size_t control = std::string_view("nrt").find(*at); control < 3) {
    unquoted_.push_back("\n\r\t"[control]);
    return at + 1;
  }
  if (*at != '\\' && *at != '"' && *at != '\'' && *at != delimiter_[0]) unquoted_.push_back('\\');
  unquoted_.push_back(*at);
  return at + 1;
}

}  // namespace sparsedist
