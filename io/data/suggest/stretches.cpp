#include "io/data/suggest/stretches.hpp"

#include <numeric>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t stretch_bytes = 256 << 10;
/// A compressed file must be decompressed to skip through it.
constexpr std::int64_t most_decompressed_bytes = std::int64_t{8} << 30;
/// A guess, since a compressed stream does not tell its length.
constexpr double usual_compression = 4;

std::vector<int> all_columns(const Header& header) {
  std::vector<int> columns(header.names.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

StretchReader::StretchReader(const Input& input, const Recipe& recipe)
    : input_(input),
      reader_(input.path, recipe.spec),
      header_(read_header(reader_, input, recipe)),
      habits_(reader_, header_, all_columns(header_)) {}

double StretchReader::visit(double share,
                            const std::function<void(std::span<const std::string_view>)>& use) {
  if (share >= 1) {
    reader_.visit_rows(header_.lines + 1, [&](auto) {
      if (habits_.why_skipped(reader_)) return true;
      header_.check_width(reader_.cells());
      use(reader_.cells());
      return true;
    });
    return 1;
  }

  // A stretch may begin within quotes, so a row that does not fit says nothing.
  const auto stride = static_cast<std::int64_t>(stretch_bytes / share);
  for (std::int64_t start = reader_.position(), first = start;; start += stride) {
    if (!reader_.can_seek() && start > most_decompressed_bytes) {
      return std::max(1.0, usual_compression * input_.bytes / start) / share;
    }
    if (start > first) {
      reader_.forget_before(start);
      reader_.seek(start);
      if (reader_.skip_line() == RowReader::Outcome::end) return 1 / share;
    }
    while (reader_.position() < start + stretch_bytes &&
           reader_.next_row() == RowReader::Outcome::row) {
      if (reader_.row_is_blank() || habits_.why_skipped(reader_) || !header_.fits(reader_.cells()))
        continue;
      try {
        use(reader_.cells());
      } catch (const InputError& error) {
        throw InputError("{}, near byte {}: {}", input_.path, reader_.position(), error.what());
      }
    }
  }
}

}  // namespace sparsedist
