#include "io/data/read/header.hpp"

#include <algorithm>
#include <set>

#include "io/data/limits.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// How far down the header is looked for.
constexpr int max_title_lines = 50;

/// A line, cut at one delimiter.
struct Reading {
  std::string delimiter;
  std::vector<std::string> cells;
  std::size_t known_names = 0;  ///< how many of the job's columns it names
  std::int64_t begin = 0;
  std::int64_t lines_above = 0;
  RowReader::Outcome outcome = RowReader::Outcome::end;
};

class HeaderFinder {
 public:
  HeaderFinder(RowReader& reader, const Input& input, const Recipe& recipe)
      : reader_(reader), input_(input), recipe_(recipe) {
    for (const std::string& name : recipe.column_names()) wanted_.insert(name_key(trim(name)));
  }

  Header find() {
    while (header_.lines < input_.skip_rows && skip_line()) {
      reader_.forget_before(reader_.position());
    }
    const Reading first = next_filled_line();
    if (first.outcome == RowReader::Outcome::end) return header_;
    if (input_.columns.empty()) {
      take_names(search_from(first));
    } else if (is_header(first)) {
      take_names(first);
    } else {
      take_given_names(first);
    }
    reader_.expect_width(header_.names.size());
    locate_columns();
    measure_first_row();
    return header_;
  }

 private:
  bool is_header(const Reading& line) const { return line.known_names == wanted_.size(); }

  bool skip_line() {
    const auto outcome = reader_.skip_line();
    if (outcome == RowReader::Outcome::end) return false;
    if (outcome != RowReader::Outcome::row) refuse(header_.lines, describe(outcome));
    ++header_.lines;
    return true;
  }

  Reading read_at(std::int64_t begin, const std::string& delimiter) {
    reader_.seek(begin);
    reader_.set_delimiter(delimiter);
    Reading line{delimiter, {}, 0, begin, header_.lines, reader_.next_row()};
    if (line.outcome != RowReader::Outcome::row) return line;
    std::set<std::string> known;
    for (const std::string_view cell : reader_.cells()) {
      line.cells.emplace_back(trim(cell));
      if (auto name = name_key(trim(cell)); wanted_.contains(name)) known.insert(std::move(name));
    }
    line.known_names = known.size();
    return line;
  }

  /// Takes the delimiter that shows most of the job's columns, then the one that gives most cells.
  Reading best_reading() {
    const std::int64_t begin = reader_.position();
    const auto merit = [&](const Reading& line) {
      return std::tuple(line.known_names, line.outcome == RowReader::Outcome::too_wide,
                        line.cells.size() > 1 && line.cells.size() == input_.columns.size(),
                        line.cells.size());
    };
    Reading best = read_at(begin, input_.delimiter.value_or(","));
    for (const char* delimiter : {";", "\t", "::", input_.likely_delimiter.c_str()}) {
      if (input_.delimiter || *delimiter == 0) break;
      if (Reading other = read_at(begin, delimiter); merit(other) > merit(best)) best = other;
    }
    // A bar more often separates a cell's ids, so it counts only where it shows the header.
    if (!input_.delimiter && !is_header(best)) {
      if (Reading other = read_at(begin, "|"); is_header(other)) best = other;
    }
    reader_.seek(begin);
    return best;
  }

  Reading next_filled_line() {
    for (;; skip_line()) {
      reader_.forget_before(reader_.position());
      Reading line = best_reading();
      const bool is_blank = std::ranges::all_of(line.cells, &std::string::empty);
      if (line.outcome != RowReader::Outcome::row || !is_blank) return line;
    }
  }

  /// The first line that names every column; failing that, the one that comes closest.
  Reading search_from(const Reading& first) {
    Reading best = first;
    for (int tried = 0; tried < max_title_lines && !is_header(best); ++tried) {
      if (!skip_line() || reader_.position() - first.begin > max_line_bytes) break;
      if (Reading line = best_reading(); line.known_names > best.known_names) best = line;
    }
    if (best.lines_above > first.lines_above) {
      header_.notes.push_back(fmt::format("the header is line {}", best.lines_above + 1));
    }
    return best;
  }

  void take_names(const Reading& line) {
    if (line.outcome != RowReader::Outcome::row) refuse(line.lines_above, describe(line.outcome));
    header_.names = read_at(line.begin, line.delimiter).cells;
    const auto is_gap = [](auto& a, auto& b) { return a.empty() && !b.empty(); };
    // Only a first name may be empty, as that of a data frame's index is. Others are alignment.
    if (line.delimiter == " " && std::adjacent_find(header_.names.begin() + 1, header_.names.end(),
                                                    is_gap) != header_.names.end())
      std::erase(header_.names, "");
    header_.lines = line.lines_above + reader_.lines();
    names_line_ = line.lines_above;
    found_no_name_ = line.known_names == 0;
  }

  /// Those of the label and the targets, from the right.
  std::vector<int> answer_columns() const {
    std::set<int> columns;
    const auto add = [&](const LabelSpec& rule) {
      const std::vector<int> found = match_name(header_.names, rule.column);
      if (!found.empty()) columns.insert(found[0]);
    };
    if (recipe_.spec.has_label) add(recipe_.spec.label);
    for (const TargetSpec& target : recipe_.spec.targets) add(target.rule);
    return {columns.rbegin(), columns.rend()};
  }

  void take_given_names(const Reading& first_row) {
    header_.names = input_.columns;
    names_line_ = first_row.lines_above;
    const std::vector<int> answers = answer_columns();
    if (!answers.empty() && first_row.cells.size() + answers.size() == header_.names.size()) {
      if (!recipe_.labelled) {
        for (const int column : answers) header_.names.erase(header_.names.begin() + column);
      } else if (recipe_.spec.max_bad_rows == 0) {
        refuse(names_line_,
               fmt::format("the label {} seems to be absent: the row has {} cells for {} columns; "
                           "only predict needs no label",
                           in_quotes(header_.names[answers.back()]), first_row.cells.size(),
                           header_.names.size()));
      }
    }
    reader_.seek(first_row.begin);
    reader_.set_delimiter(first_row.delimiter);
  }

  void locate_columns() try {
    header_.columns = Columns(header_.names, recipe_);
    for (const std::string& note : header_.columns.notes) header_.notes.push_back(note);
  } catch (const InputError& error) {
    const char* hint = "";
    if (!std::ranges::all_of(header_.names, is_utf8)) {
      hint = ". The text is not UTF-8; name its encoding in data.encoding, such as cp1252";
    } else if (found_no_name_ && header_.names.size() == 1) {
      hint = ". If the cells have another separator, set data.delimiter";
    } else if (found_no_name_) {
      hint = ". If the file has no header, name its columns in data.columns";
    }
    refuse(names_line_, std::string(error.what()) + hint);
  }

  /// Some programs end every row with a delimiter, and some only the header.
  void measure_first_row() {
    std::int64_t begin = reader_.position();
    auto outcome = reader_.next_row();
    while (outcome == RowReader::Outcome::row && header_.names.size() > 1 &&
           reader_.cells().size() == 1 && reader_.row_is_blank()) {
      header_.lines += reader_.lines();
      reader_.forget_before(begin = reader_.position());
      outcome = reader_.next_row();
    }
    header_.other_width = header_.names.size();
    if (outcome == RowReader::Outcome::row) {
      const std::size_t width = reader_.cells().size();
      const auto absent = std::span(header_.names).subspan(std::min(width, header_.other_width));
      if (std::ranges::all_of(absent, &std::string::empty)) header_.other_width = width;
    }
    reader_.seek(begin);
  }

  [[noreturn]] void refuse(std::int64_t lines_above, const std::string& cause) const {
    throw InputError("{}:{}: {}", input_.path, lines_above + 1, cause);
  }

  RowReader& reader_;
  const Input& input_;
  const Recipe& recipe_;
  std::set<std::string> wanted_;
  Header header_;
  std::int64_t names_line_ = 0;
  bool found_no_name_ = false;
};

}  // namespace

bool Header::fits(std::span<const std::string_view> cells) const {
  if (cells.size() == names.size()) return true;
  const auto is_empty = [](std::string_view cell) { return trim(cell).empty(); };
  return cells.size() == other_width &&
         std::ranges::all_of(cells.subspan(std::min(names.size(), cells.size())), is_empty);
}

void Header::check_width(std::span<const std::string_view> cells) const {
  if (fits(cells)) return;
  const bool is_short = cells.size() < names.size();
  throw InputError("the row is too {}: it has {} cells, but there are {} columns{}",
                   is_short ? "short" : "long", cells.size(), names.size(),
                   is_short ? "" : "; a cell with a delimiter or a decimal comma needs quotes");
}

Header read_header(RowReader& reader, const Input& input, const Recipe& recipe) {
  return HeaderFinder(reader, input, recipe).find();
}

}  // namespace sparsedist
