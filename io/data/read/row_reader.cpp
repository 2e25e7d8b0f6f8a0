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

}  // namespace

RowReader::RowReader(const std::string& path, const DataSpec& spec)
    : stream_(ByteStream::of_text(path, spec.encoding)),
      quoting_(spec.quoting.value_or(Quoting::csv)) {
  read_ahead_to(1024);
  const std::string_view start(text_.data(), text_.size());
  if (start.find('\0') != start.npos) {
    throw InputError(
        "{}: this is not text, since it has NUL bytes; set data.format or data.encoding", path);
  }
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
      stream_->read(text_begin_ + had, text_.extend(wanted + StopFinder::block_bytes), wanted);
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

std::int64_t RowReader::seek_piece(std::int64_t first_row, std::int64_t index, int divisor,
                                   std::optional<std::int64_t> begin) {
  const std::int64_t piece_bytes = (1 << 20) / divisor;
  const std::int64_t start = first_row + index * piece_bytes;
  if (index == 0) begin = first_row;
  forget_before(start - 1);
  read_ahead_to(start + piece_bytes);
  seek(begin.value_or(start - 1));
  // The guess is wrong where this line break lies within quotes.
  if (!begin) skip_line();
  return start + piece_bytes;
}

RowReader::Outcome RowReader::next_line(std::string_view& line) {
  const std::int64_t begin = position_;
  const Outcome outcome = skip_line();
  if (outcome == Outcome::row)
    line = trim({&text_[begin - text_begin_], text_.data() + (position_ - text_begin_)});
  return outcome;
}

RowReader::Outcome RowReader::skip_line() {
  return scan_with_enough_text(
      [](const char* start, Outcome&) { return after_line_break(StopFinder(start, '\n').next()); });
}

RowReader::Outcome RowReader::next_row() {
  row_begin_ = position_;
  const Outcome result = scan_with_enough_text([this](const char* start, Outcome& outcome) {
    cells_.resize(0);
    unquoted_.resize(0);
    lines_ = 1;
    row_has_quotes_ = false;
    return quoting_ == Quoting::backslash ? scan_escaped_row(start, outcome)
                                          : scan_row(start, outcome);
  });
  if (aligned_width_ > 0 && result == Outcome::row) drop_aligning_spaces();
  return result;
}

void RowReader::drop_aligning_spaces() {
  const auto extra = cells().subspan(std::min(aligned_width_, cells().size()));
  if (std::ranges::all_of(extra, &std::string_view::empty)) return;
  cells_.resize(std::remove(cells_.begin(), cells_.end(), "") - cells_.begin());
}

const char* RowReader::scan_row(const char* at, Outcome& outcome) {
  const char delimiter = delimiter_[0];
  const std::size_t length = delimiter_.size();
  const auto next_stop = [&](StopFinder& stops) {
    const char* stop = stops.next();
    while (length > 1 && *stop == delimiter && std::memcmp(stop, delimiter_.data(), length) != 0)
      stop = stops.next();
    return stop;
  };
  const auto skip_padding = [&] {
    while ((*at == ' ' || *at == '\t') && *at != delimiter) ++at;
  };
  for (StopFinder stops(at, delimiter);; ++at) {
    const char* stop = next_stop(stops);
    // One test, seldom true, covers padding and quotes.
    const bool is_unusual = (stop != at) & (static_cast<unsigned char>(*at) <= '"');
    if (is_unusual) skip_padding();
    if (is_unusual && *at == '"' && quoting_ == Quoting::csv) {
      row_has_quotes_ = true;
      at = scan_quoted(at);
      if (!at) {
        outcome = Outcome::open_quote;
        return text_end();
      }
      skip_padding();
      stops.move_to(at);
      stop = next_stop(stops);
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
    if (length > 1) stops.move_to((at += length - 1) + 1);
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
      ++lines_;
      at = std::min(after_line_break(stop), text_end());
      unquoted_.append(stop, at - stop);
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

void RowReader::repeat_row(std::int64_t begin) {
  position_ = begin;
  next_row();
}

bool RowReader::ends_soon() {
  if (!has_all_text_) {
    read_ahead_to(position_ + 16 * near_bytes);
    repeat_row(row_begin_);
  }
  return text_begin_ + text_.size() - position_ <= near_bytes;
}

bool RowReader::all_later_rows(const std::function<bool()>& holds) {
  const std::int64_t begin = row_begin_;
  Outcome outcome = next_row();
  while (outcome == Outcome::row && holds()) outcome = next_row();
  repeat_row(begin);
  return outcome == Outcome::end;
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
      throw InputError("{}:{}: {}", stream_->name(), line, error.what());
    }
  }
}

std::string describe(RowReader::Outcome outcome) {
  using enum RowReader::Outcome;
  switch (outcome) {
    case text_after_quote:
      return "text follows a closing quote; a quote inside a quoted cell must be doubled, or set "
             "data.quoting: none or backslash";
    case open_quote:
      return fmt::format(
          "a quote is not closed before the file ends or {} MiB have passed; if quotes are plain "
          "text here, set data.quoting: none",
          max_line_bytes >> 20);
    case too_wide:
      return fmt::format("the row has more columns than the limit of {}", max_columns);
    default:
      return fmt::format("the line is longer than the limit of {} MiB", max_line_bytes >> 20);
  }
}

}  // namespace sparsedist
