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
                             std::span<const int> numeric, std::string_view delimiter) {
  std::set<Mark> of_numeric, of_all;
  for (const int column : numeric) {
    if (const auto mark = votes[column].winner()) of_numeric.insert(*mark);
  }
  for (int column = 0; column < std::ssize(votes); ++column) {
    const auto mark = votes[column].winner();
    const bool has_lists =
        std::ranges::count(columns.bags, column) + std::ranges::count(columns.vectors, column) > 0;
    if (mark && !has_lists) of_all.insert(*mark);
  }
  // Semicolons are what spreadsheets write where the comma is the decimal mark.
  const auto may_group = [&](int column) { return votes[column].may_group_thousands(); };
  const bool is_in_doubt =
      of_all.contains(Mark::comma) ||
      (of_all.empty() && (delimiter == ";" || std::ranges::any_of(numeric, may_group)));
  const Mark usual = of_numeric.size() == 1 ? *of_numeric.begin()
                     : is_in_doubt          ? Mark::unknown
                                            : Mark::likely_point;
  std::vector<Mark> marks;
  marks.reserve(votes.size());
  for (const MarkVotes& column : votes) marks.push_back(column.winner().value_or(usual));
  return marks;
}

}  // namespace

Habits::Habits(RowReader& reader, const Header& header, std::span<const int> numeric)
    : summaries_(header) {
  const std::int64_t begin = reader.position();
  std::vector<MarkVotes> votes(header.names.size());
  while (reader.position() - begin < surveyed_bytes &&
         reader.next_row() == RowReader::Outcome::row) {
    const auto cells = reader.cells();
    if (reader.row_is_blank() || !header.fits(cells)) continue;
    for (std::size_t i = 0; i < std::min(cells.size(), votes.size()); ++i)
      votes[i].add(trim(cells[i]));
    summaries_.survey(cells);
  }
  marks_ = marks_from(votes, header.columns, numeric, reader.delimiter());
  reader.seek(begin);
}

}  // namespace sparsedist
