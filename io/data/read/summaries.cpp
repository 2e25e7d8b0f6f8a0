#include "io/data/read/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/data/read/number_text.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

std::string_view cell_at(Summaries::Cells cells, int column) {
  return column >= 0 && column < std::ssize(cells) ? trim(cells[column]) : "";
}

std::optional<double> number_in(std::string_view text) {
  if (const auto plain = to_number(text)) return plain;
  if (text.find_first_of("0123456789") == text.npos) return std::nullopt;
  const auto [point, comma] = NumberReadings(text);
  return point ? point : comma;
}

/// "Total", "Grand total:" or "Total (20000 rows)".
bool is_summary_name(std::string_view text) {
  static const std::set<std::string> words = {
      "total",   "totals", "grandtotal", "subtotal", "sum",          "all",
      "average", "mean",   "totale",     "totaal",   "totalgénéral", "totalgeneral",
      "somme",   "suma",   "summe",      "gesamt",   "gesamtsumme",  "gesamtergebnis",
      "итого",   "всего",  "合计",       "总计",     "合計",         "합계"};
  constexpr std::size_t longest = 20;
  text = text.substr(0, text.find_first_of(":("));
  return text.size() <= longest && words.contains(name_key(text));
}

/// The first filled cell, if it names a summary; otherwise -1.
int summary_name_in(Summaries::Cells cells) {
  const auto first = std::ranges::find_if(cells, [](auto cell) { return !trim(cell).empty(); });
  return first != cells.end() && is_summary_name(trim(*first)) ? first - cells.begin() : -1;
}

}  // namespace

Summaries::Summaries(const Header& header)
    : names_(header.names),
      label_(header.columns.label),
      time_(header.columns.time),
      bags_(header.columns.bags),
      words_(names_.size()) {
  // A log of events may have no label, and no table for its users.
  const std::vector<int>& spelled = header.columns.spelled;
  if (label_ < 0 && !bags_.empty()) bags_.insert(bags_.end(), spelled.begin(), spelled.end());
}

void Summaries::survey(Cells cells) {
  if (cell_at(cells, 0).empty() || summary_name_in(cells) >= 0) return;
  if (const auto label = number_in(cell_at(cells, label_))) {
    largest_label_ = std::max(largest_label_, *label);
    has_whole_labels_ &= *label == std::floor(*label);
  }
  for (int column = 0; bags_.empty() && column < std::ssize(words_); ++column) {
    const std::string_view cell = cell_at(cells, column);
    if (!cell.empty()) words_[column] += number_in(cell) ? -1 : 1;
  }
}

/// Before there is a job, a column of words is taken to.
bool Summaries::holds_ids(int column) const {
  return column != label_ && (words_[column] > 0 || std::ranges::count(bags_, column) > 0);
}

bool Summaries::repeats_header(Cells cells) const {
  // Its first cell may begin with a byte-order mark.
  if (cells.size() < 2 || !cells[0].ends_with(names_[0])) return false;
  return std::ranges::equal(cells.subspan(1), std::span(names_).subspan(1), {}, trim);
}

Summaries::Kind Summaries::kind_of(Cells cells) const {
  const int name = summary_name_in(cells);
  bool could_have_ids = false, has_ids = false;
  for (int column = 0; column < std::ssize(names_); ++column) {
    if (column == name || !holds_ids(column)) continue;
    could_have_ids = true;
    has_ids |= !cell_at(cells, column).empty();
  }

  const std::string_view text = label_ == name ? "" : cell_at(cells, label_);
  const auto label = number_in(text);
  if (name < 0) {
    const bool is_bare = !has_ids && cell_at(cells, 0).empty();
    return is_bare && label > 10 * largest_label_ ? Kind::sum : Kind::sample;
  }
  if (label > (has_ids ? 20 : 1.5) * largest_label_) return Kind::sum;
  if (time_ == name || (time_ >= 0 && cell_at(cells, time_).empty())) return Kind::closing;
  const bool is_mean =
      label && *label != std::floor(*label) && (has_whole_labels_ || could_have_ids);
  const bool is_odd = label_ < 0 ? could_have_ids : text.empty() || is_mean;
  return is_odd && !has_ids ? Kind::closing : Kind::sample;
}

const char* Summaries::why_skipped(RowReader& reader) const {
  if (repeats_header(reader.cells())) return "it repeats the header";
  const bool is_near_end = reader.is_near_end();
  const std::string_view label = cell_at(reader.cells(), label_);
  if (!is_near_end && (label.size() < 2 || !(number_in(label) > largest_label_))) return nullptr;

  const auto is_no_sample = [&] {
    return reader.row_is_blank() || kind_of(reader.cells()) != Kind::sample;
  };
  const Kind kind = kind_of(reader.cells());
  const bool closes = kind == Kind::closing && is_near_end && reader.all_later_rows(is_no_sample);
  return kind == Kind::sum || closes ? "it sums up the others" : nullptr;
}

}  // namespace sparsedist
