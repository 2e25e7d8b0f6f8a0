#include "io/data/read/habits.hpp"

#include <algorithm>
#include <set>

#include "io/data/read/number_text.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t surveyed_bytes = 256 << 10;

struct MarkVotes {
  void add(std::string_view text) {
    if (text.find_first_of(".,") == text.npos) {
      integers += !text.empty() && text != "0";
      return;
    }
    const auto [point, comma] = NumberReadings(text);
    points += point && !comma;
    commas += comma && !point;
    others += !point && !comma;
    either += point && comma;
  }

  /// As in 102, 1.382, 7: fractions would not all have three digits beside numbers that have none.
  bool may_group_thousands() const { return either >= 5 && integers >= either && others == 0; }

  std::optional<Mark> winner() const {
    if (points + commas <= 4 * others) return std::nullopt;  // lists or prose
    return points >= commas ? Mark::point : Mark::comma;
  }

  std::int64_t points = 0, commas = 0, either = 0, others = 0, integers = 0;
};

/// A column's own numbers decide. If none of them does, the other columns' do.
std::vector<Mark> marks_from(const std::vector<MarkVotes>& votes, const Columns& columns,
                             std::span<const int> numeric) {
  std::set<Mark> of_numeric, of_all;
  for (const int column : numeric) {
    if (const auto mark = votes[column].winner()) of_numeric.insert(*mark);
  }
  for (int column = 0; column < std::ssize(votes); ++column) {
    const auto mark = votes[column].winner();
    if (mark && std::ranges::count(columns.bags, column) == 0) of_all.insert(*mark);
  }
  const auto may_group = [&](int column) { return votes[column].may_group_thousands(); };
  const bool is_in_doubt =
      of_all.contains(Mark::comma) || (of_all.empty() && std::ranges::any_of(numeric, may_group));
  const Mark usual = of_numeric.size() == 1 ? *of_numeric.begin()
                     : is_in_doubt          ? Mark::unknown
                                            : Mark::likely_point;
  std::vector<Mark> marks;
  marks.reserve(votes.size());
  for (const MarkVotes& column : votes) marks.push_back(column.winner().value_or(usual));
  return marks;
}

bool is_summary_word(std::string_view text) {
  static const std::set<std::string> words = {
      "total",  "totals",      "grandtotal",     "subtotal",     "sum",   "average", "mean",
      "totale", "totaal",      "totalgénéral",   "totalgeneral", "somme", "suma",    "summe",
      "gesamt", "gesamtsumme", "gesamtergebnis", "итого",        "всего", "合计",    "总计",
      "合計",   "합계"};
  constexpr std::size_t longest = 20;
  if (text.ends_with(':')) text.remove_suffix(1);
  return text.size() <= longest && words.contains(name_key(text));
}

}  // namespace

Habits::Habits(RowReader& reader, const Header& header, std::span<const int> numeric)
    : columns_(header.columns) {
  const std::int64_t begin = reader.position();
  std::vector<MarkVotes> votes(header.names.size());
  std::array<bool, 3> was_seen{};
  while (reader.position() - begin < surveyed_bytes &&
         reader.next_row() == RowReader::Outcome::row) {
    const auto cells = reader.cells();
    if (reader.row_is_blank() || !header.fits(cells)) continue;
    for (std::size_t i = 0; i < std::min(cells.size(), votes.size()); ++i)
      votes[i].add(trim(cells[i]));
    const Sign sign = sign_of(cells);
    was_seen[sign] = true;
    if (sign == none) is_ordinary_ = was_seen;
  }
  // Rows that all have a sign are samples, whatever it is.
  if (!was_seen[none]) is_ordinary_.fill(true);
  marks_ = marks_from(votes, columns_, numeric);
  reader.seek(begin);
}

Habits::Sign Habits::sign_of(std::span<const std::string_view> cells) const {
  const auto is_empty = [](std::string_view cell) { return trim(cell).empty(); };
  const auto first = std::ranges::find_if_not(cells, is_empty);
  if (first != cells.end() && is_summary_word(trim(*first))) return named_so;
  // Only a label that could be a sum raises the question: a row with no ids is a sample too.
  const auto lacks = [&](int column) {
    return column >= std::ssize(cells) || is_empty(cells[column]);
  };
  if (columns_.label < 0 || lacks(columns_.label) || !lacks(0)) return none;
  const auto label = to_number(trim(cells[columns_.label]));
  return label > 10 && std::ranges::all_of(columns_.bags, lacks) ? without_ids : none;
}

bool Habits::is_summary_at_end(RowReader& reader) const {
  const auto is_odd = [&] { return !is_ordinary_[sign_of(reader.cells())]; };
  return is_odd() && reader.all_later_rows([&] { return reader.row_is_blank() || is_odd(); });
}

}  // namespace sparsedist
