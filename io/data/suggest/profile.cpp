#include "io/data/suggest/profile.hpp"

#include <algorithm>
#include <cmath>

#include "io/data/read/number_text.hpp"
#include "io/data/read/time_text.hpp"
#include "io/data/suggest/piece_rows.hpp"
#include "io/data/suggest/stretches.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr double most_read_bytes = 256 << 20;
constexpr std::size_t most_kept_bytes = 200 << 20;
constexpr std::size_t most_read_files = 256;
constexpr std::int64_t most_kept_cells = 8 << 20, most_kept_rows = 1 << 19;

bool is_kept(std::string_view text, const ColumnProfile& column) {
  return column.thinning == 1 || std::hash<std::string_view>()(text) % column.thinning == 0;
}

std::size_t bytes_to_keep(std::string_view text) { return text.size() + 96; }

void thin_out(ColumnProfile& column) {
  column.thinning *= 2;
  std::erase_if(column.values, [&](const auto& value) { return !is_kept(value.first, column); });
  column.bytes = 0;
  for (const auto& value : column.values) column.bytes += bytes_to_keep(value.first);
}

void expect_name(const std::string& name, const Input& input, const Header& header) try {
  expect_utf8(name);
} catch (const InputError& error) {
  throw InputError("{}:{}: {}", input.path, header.lines, error.what());
}

class Profiler {
 public:
  explicit Profiler(const DataSpec& spec) : recipe_(spec, true) {
    // Without a label, these show the header and a row of totals.
    if (spec.has_label) return;
    recipe_.copy = {spec.user, spec.item};
    recipe_.time = spec.time;
  }

  void read(const Input& input, double share) {
    StretchReader reader(input, recipe_);
    const Header& header = reader.header();
    if (header.names.empty()) return;
    if (profile_.columns.empty()) {
      for (const std::string& name : header.names) expect_name(name, input, header);
      for (int i = 0; i < std::ssize(header.names); ++i)
        profile_.columns.push_back({header.names[i], reader.habits().mark_of(i)});
    }
    std::vector<int> cells_of;
    std::vector<NumberReader> readers;
    for (const ColumnProfile& column : profile_.columns) {
      const std::vector<int> found = match_name(header.names, column.name);
      cells_of.push_back(found.empty() ? -1 : found[0]);
      readers.emplace_back(recipe_.spec, column.name);
      if (!found.empty()) readers.back().set_mark(reader.habits().mark_of(found[0]));
    }

    const std::int64_t before = profile_.rows;
    const double factor =
        reader.visit(share, [&](auto cells) { add_row(cells, cells_of, readers); });
    profile_.all_rows += factor * (profile_.rows - before);
  }

  void read(const PieceRows& rows, const Input& input, double share) {
    std::vector<int> cells_of;
    std::vector<NumberReader> readers;
    for (const std::string& name : rows.names()) {
      if (profile_.columns.size() == readers.size()) profile_.columns.push_back({name});
      cells_of.push_back(static_cast<int>(readers.size()));
      readers.emplace_back(recipe_.spec, name);
    }
    const std::int64_t before = profile_.rows;
    const double factor =
        rows.visit(input, share, [&](auto cells) { add_row(cells, cells_of, readers); });
    profile_.all_rows += factor * (profile_.rows - before);
  }

  Profile take() {
    profile_.repeats = users_.repeats();
    return std::move(profile_);
  }

 private:
  void add_row(std::span<const std::string_view> cells, const std::vector<int>& cells_of,
               const std::vector<NumberReader>& readers) {
    is_row_kept_ = profile_.rows++ % stride_ == 0;
    const auto cell = [&](int c) {
      const bool exists = c >= 0 && cells_of[c] >= 0 && cells_of[c] < std::ssize(cells);
      return exists ? trim(cells[cells_of[c]]) : "";
    };
    for (int c = 0; c < std::ssize(cells_of); ++c)
      add_cell(cell(c), readers[c], profile_.columns[c]);
    if (profile_.rows == 1) find_event_columns();
    users_.add({key_of(cell(user_)), key_of(cell(item_)), key_of(cell(time_))});
    profile_.kept_rows += is_row_kept_;
    if (profile_.kept_rows > std::min(most_kept_rows, most_kept_cells / std::ssize(cells_of)))
      keep_every_other_row();
  }

  void find_event_columns() {
    const std::vector<std::string> names = profile_.column_names();
    const auto place_of = [&](const std::string& name) {
      const std::vector<int> found = match_name(names, name);
      return name.empty() || found.empty() ? -1 : found[0];
    };
    const DataSpec& spec = recipe_.spec;
    user_ = place_of(spec.user), item_ = place_of(spec.item), time_ = place_of(spec.time);
  }

  void keep_every_other_row() {
    stride_ *= 2;
    profile_.kept_rows = (profile_.kept_rows + 1) / 2;
    const auto halve = [&](auto& cells) {
      for (std::int64_t i = 0; i < profile_.kept_rows; ++i) cells[i] = cells[2 * i];
      cells.resize(profile_.kept_rows);
    };
    for (ColumnProfile& column : profile_.columns)
      halve(column.kept_keys), halve(column.kept_numbers);
  }

  /// NaN if it is none. Only a column that turns out to be numeric must not be ambiguous.
  static double number_in(std::string_view text, const NumberReader& reader) try {
    if (const auto time = to_time(text)) return *time;
    const double number = reader.number(text).value_or(NAN);
    return std::isfinite(number) ? number : NAN;
  } catch (const InputError&) {
    const auto [point, comma] = NumberReadings(text);
    return point ? *point : *comma;
  }

  void add_cell(std::string_view text, const NumberReader& reader, ColumnProfile& column) try {
    if (is_row_kept_) column.kept_keys.push_back(key_of(text)), column.kept_numbers.push_back(NAN);
    if (text.empty()) return;
    // A column of words need not be tried as numbers for ever.
    const bool may_be_numeric = column.present < 10'000 || column.numbers > column.present / 2;
    ValueCount once;
    ValueCount* value = &once;
    if (is_kept(text, column)) value = &column.values[key_.assign(text)];
    if (value->rows++ == 0) {
      expect_utf8(text);
      if (may_be_numeric) value->number = number_in(text, reader);
      if (value != &once) column.bytes += bytes_to_keep(text);
    }
    if (is_row_kept_) column.kept_numbers.back() = value->number;
    ++column.present;
    if (!std::isnan(value->number)) {
      ++column.numbers;
      column.dates += text.size() >= 8 && (text[4] == '-' || text[4] == '/');
      column.lowest = std::min(column.lowest, value->number);
      column.highest = std::max(column.highest, value->number);
    } else if (may_be_numeric) {
      column.words.add(key_.assign(text));
    }
    if (column.bytes > most_kept_bytes / profile_.columns.size()) thin_out(column);
  } catch (const InputError& error) {
    throw InputError("column {}: {}", in_quotes(column.name), error.what());
  }

  Recipe recipe_;
  Profile profile_;
  std::int64_t stride_ = 1;  ///< between kept rows
  bool is_row_kept_ = true;
  std::string key_;
  int user_ = -1, item_ = -1, time_ = -1;
  UserSample users_;
};

}  // namespace

std::uint32_t key_of(std::string_view text) {
  return text.empty() ? 0 : static_cast<std::uint32_t>(std::hash<std::string_view>()(text)) | 1;
}

std::vector<std::string> Profile::column_names() const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnProfile& column : columns) names.push_back(column.name);
  return names;
}

Profile profile_inputs(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec) {
  const std::size_t stride = (inputs.size() + most_read_files - 1) / most_read_files;
  double all_bytes = 0, chosen_bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    all_bytes += inputs[i].bytes;
    if (i % stride == 0) chosen_bytes += inputs[i].bytes;
  }
  Profiler profiler(spec);
  std::optional<PieceRows> pieces;
  if (spec.format != DataFormat::csv || !spec.joins.empty()) pieces.emplace(crew, inputs, spec);
  const double share = most_read_bytes / chosen_bytes;
  for (std::size_t i = 0; i < inputs.size(); i += stride) {
    pieces ? profiler.read(*pieces, inputs[i], share) : profiler.read(inputs[i], share);
  }
  Profile profile = profiler.take();
  if (profile.rows == 0) throw InputError("{}: it holds no samples", inputs[0].path);
  profile.all_rows *= all_bytes / chosen_bytes;
  return profile;
}

bool looks_like_criteo(const Input& input, const DataSpec& spec) {
  RowReader reader(input.path, spec);
  reader.set_delimiter("\t");
  if (reader.next_row() != RowReader::Outcome::row) return false;
  const auto cells = reader.cells();
  const auto is_number = [](std::string_view text) { return text.empty() || to_number(text); };
  const auto is_hex = [](std::string_view text) {
    return text.empty() ||
           (text.size() == 8 && text.find_first_not_of("0123456789abcdef") == text.npos);
  };
  return cells.size() == criteo_columns().size() &&
         std::ranges::all_of(cells.first(14), is_number) &&
         std::ranges::all_of(cells.subspan(14), is_hex);
}

}  // namespace sparsedist
