#include "io/data/read/row_reader.hpp"

#include <cstring>

#include "io/data/limits.hpp"
#include "io/data/read/stop_finder.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

const char* after_line_break(const char* at) {
  return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
}

void expect_utf8_text(const std::string& path, std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    throw InputError("{}: the encoding is UTF-16; save the file as UTF-8", path);
  }
  if (start.find('\0') == std::string_view::npos) return;
  const char* kind = start.starts_with("PK\3\4")    ? "a zip file or a workbook; save it as CSV"
                     : start.starts_with("\x89HDF") ? "an HDF5 file; set data.format to hdf5"
                     : start.starts_with("\x93NUM") ? "a NumPy file; set data.format to npy"
                     : start.starts_with("PAR1")    ? "a Parquet file; set data.format to parquet"
                                                    : "binary or UTF-16, going by its NUL bytes";
  throw InputError("{}: this is not UTF-8 text: it is {}", path, kind);
}

}  // namespace

RowReader::RowReader(const std::string& path) : stream_(path) {
  read_ahead_to(1024);
  const std::string_view start(text_.data(), text_.size());
  expect_utf8_text(path, start);
  if (start.starts_with("\xef\xbb\xbf")) position_ = 3;
}

void RowReader::forget_before(std::int64_t position) {
  // Waiting until half the text can go keeps the cost of moving the rest linear.
  if (position - text_begin_ <= text_.size() / 2) return;
  const std::int64_t kept = std::max<std::int64_t>(0, text_begin_ + text_.size() - position);
  std::memmove(text_.data(), text_.end() - kept, kept + StopFinder::block_bytes);
  text_.resize(kept);
  text_begin_ = position;
}

void RowReader::read_ahead_to(std::int64_t position) {
  const std::int64_t had = text_.size();
  const std::int64_t wanted = position - text_begin_ - had;
  if (wanted <= 0 || has_all_text_) return;
  const std::int64_t got =
      stream_.read(text_begin_ + had, text_.extend(wanted + StopFinder::block_bytes), wanted);
  has_all_text_ = got < wanted;
  text_.resize(had + got);
  std::memset(text_.end(), '\n', StopFinder::block_bytes);
}

/// `scan(start, outcome)` returns where the next line starts. If that touches the end of the text
/// in memory, the line may go on, so it is scanned again with more.
template <class Scan>
RowReader::Outcome RowReader::scan_with_enough_text(Scan scan) {
  for (std::int64_t ahead = 1;; ahead = 2 * ahead + (1 << 16)) {
    read_ahead_to(position_ + ahead);
    if (position_ >= text_begin_ + text_.size()) return Outcome::end;
    const char* start = text_.data() + (position_ - text_begin_);
    Outcome outcome = Outcome::row;
    const char* next = std::min(scan(start, outcome), text_end());
    if (outcome == Outcome::too_wide) return outcome;
    if (next - start > max_line_bytes) {
      return outcome == Outcome::open_quote ? outcome : Outcome::too_long;
    }
    if (next < text_end() || has_all_text_) {
      if (outcome != Outcome::open_quote) position_ += next - start;
      return outcome;
    }
  }
}

RowReader::Outcome RowReader::skip_line() {
  return scan_with_enough_text(
      [](const char* start, Outcome&) { return after_line_break(StopFinder(start, '\n').next()); });
}

RowReader::Outcome RowReader::next_row() {
  return scan_with_enough_text(
      [this](const char* start, Outcome& outcome) { return scan_row(start, outcome); });
}

const char* RowReader::scan_row(const char* at, Outcome& outcome) {
  const char delimiter = delimiter_;
  const auto skip_padding = [&] {
    while ((*at == ' ' || *at == '\t') && *at != delimiter) ++at;
  };
  cells_.resize(0);
  unquoted_.resize(0);
  lines_ = 1;
  for (StopFinder stops(at, delimiter);; ++at) {
    const char* stop = stops.next();
    // One test, seldom true, covers padding and quotes.
    const bool is_unusual = (stop != at) & (static_cast<unsigned char>(*at) <= '"');
    if (is_unusual) skip_padding();
    if (is_unusual && *at == '"') {
      at = scan_quoted(at);
      if (!at) {
        outcome = Outcome::open_quote;
        return text_end();
      }
      skip_padding();
      stops.move_to(at);
      stop = stops.next();
      if (stop != at) outcome = Outcome::text_after_quote;
    } else {
      cells_.push_back({at, stop});
    }
    at = stop;
    if (*at != delimiter) return after_line_break(at);
    if (cells_.size() == max_columns) {
      outcome = Outcome::too_wide;
      return at;
    }
  }
}

/// Adds the cell whose opening quote is at `at`. Returns what follows it, or null if it is open.
const char* RowReader::scan_quoted(const char* at) {
  // With room for all the text, the earlier cells of this row never move.
  unquoted_.reserve(text_.size());
  const char* cell = unquoted_.end();
  for (StopFinder stops(++at, '"');; stops.move_to(at)) {
    const char* stop = stops.next();
    if (stop >= text_end()) return nullptr;
    unquoted_.append(at, stop - at);
    if (*stop != '"') {
      unquoted_.push_back('\n');
      ++lines_;
      at = std::min(after_line_break(stop), text_end());
    } else if (stop[1] == '"') {
      unquoted_.push_back('"');
      at = stop + 2;
    } else {
      cells_.push_back({cell, std::as_const(unquoted_).end()});
      return stop + 1;
    }
  }
}

bool RowReader::row_is_blank() const {
  return std::ranges::all_of(cells(), [](std::string_view cell) { return trim(cell).empty(); });
}

bool RowReader::visit_rows(std::int64_t line,
                           const std::function<bool(std::span<const std::string_view>)>& visit) {
  for (;; line += lines_) {
    forget_before(position_);
    const Outcome outcome = next_row();
    if (outcome == Outcome::end) return true;
    try {
      if (outcome != Outcome::row) throw InputError("{}", describe(outcome));
      if (!row_is_blank() && !visit(cells())) return false;
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", stream_.name(), line, error.what());
    }
  }
}

std::string describe(RowReader::Outcome outcome) {
  using enum RowReader::Outcome;
  switch (outcome) {
    case text_after_quote:
      return "text follows a closing quote; a quote inside a quoted cell must be doubled";
    case open_quote:
      return fmt::format("a quote is not closed before the file ends or {} MiB have passed",
                         max_line_bytes >> 20);
    case too_wide:
      return fmt::format("the row has more columns than the limit of {}", max_columns);
    default:
      return fmt::format("the line is longer than the limit of {} MiB", max_line_bytes >> 20);
  }
}

}  // namespace sparsedist
