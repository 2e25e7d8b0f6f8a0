#include "io/model/compact_specs.hpp"

#include <algorithm>
#include <memory>
#include <ranges>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::int64_t stored_rows(const h5::Dataset& dataset) {
  return dataset.shape().empty() ? 0 : dataset.shape()[0];
}

/// Searches the file, so that no rank holds all the ids.
std::int64_t ids_below(const h5::Dataset& ids, std::int64_t id) {
  const auto is_below = [&](std::int64_t row) {
    std::int64_t stored = 0;
    ids.read({row, 1, 0, 1}, &stored);
    return stored < id;
  };
  const auto rows = std::views::iota(std::int64_t{0}, stored_rows(ids));
  return static_cast<std::int64_t>(std::ranges::partition_point(rows, is_below) - rows.begin());
}

}  // namespace

void make_compact(std::span<TableSpec> tables, const ModelFile& file) {
  const h5::File& model = file.file();
  const int bits = file.header().compact_bits;
  if (bits != 32 && bits != 8 && bits != 4) {
    throw InputError("{}: compact_bits is {}, not 32, 8 or 4", model.file_name(), bits);
  }
  for (TableSpec& table : tables) {
    const std::string group = "/tables/" + h5::escape(table.name);
    const auto ids = std::make_shared<h5::Dataset>(model.dataset(group + "/ids"));
    const bool has_fallback = model.has(group + "/fallback");
    table.prune.reset();
    table.compact = {stored_rows(*ids), bits,
                     has_fallback ? stored_rows(model.dataset(group + "/fallback")) : 0,
                     [ids](std::int64_t id) { return ids_below(*ids, id); }};
  }
}

}  // namespace sparsedist
