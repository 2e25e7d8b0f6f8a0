#include "io/data/suggest/profile.hpp"

#include <algorithm>

#include "io/data/read/cells.hpp"
#include "io/data/read/header.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t most_sampled_cells = 2'000'000;
constexpr std::int64_t most_sampled_bytes = 64 << 20;
/// A guess, since a compressed stream does not tell its length.
constexpr double usual_compression = 4;

bool is_other_missing(std::string_view text) {
  constexpr std::array spellings{"?", "-", "N/A", "n/a", "#N/A", "nan", "None", "NULL", "\\N"};
  return std::ranges::find(spellings, text) != spellings.end();
}

void add_to_profile(std::span<const std::string_view> cells, const CellParser& parser,
                    Profile& profile) {
  ++profile.rows;
  for (std::size_t i = 0; i < std::min(cells.size(), profile.columns.size()); ++i) {
    const std::string_view text = trim(cells[i]);
    if (parser.is_missing(text)) continue;
    if (is_other_missing(text)) {
      profile.missing.emplace(text);
    } else {
      ++profile.columns[i].values[std::string(text)];
      ++profile.columns[i].present;
    }
  }
}

}  // namespace

Profile profile_inputs(const std::vector<Input>& inputs, const std::string& label) {
  const Input& input = inputs.front();
  const Recipe recipe({.label = {label}}, true);
  const CellParser parser(recipe.spec);
  RowReader reader(input.path);
  const Header header = read_header(reader, input, recipe);

  Profile profile{.label = header.label};
  for (const std::string& name : header.names) profile.columns.push_back({name});
  const std::int64_t begin = reader.position();
  const bool is_at_end = reader.visit_rows(header.lines + 1, [&](auto cells) {
    header.check_width(cells);
    add_to_profile(cells, parser, profile);
    return profile.rows * std::ssize(header.names) < most_sampled_cells &&
           reader.position() - begin < most_sampled_bytes;
  });
  if (profile.rows == 0) throw InputError("{}: it holds no samples", input.path);

  double all_bytes = 0;
  for (const Input& other : inputs) all_bytes += other.bytes;
  const double bytes_read =
      is_at_end ? input.bytes : reader.position() / (reader.can_seek() ? 1 : usual_compression);
  profile.all_rows = profile.rows * std::max(all_bytes / bytes_read, is_at_end ? 1 : 1.01);
  return profile;
}

bool looks_like_criteo(const Input& input) {
  RowReader reader(input.path);
  reader.set_delimiter('\t');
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
