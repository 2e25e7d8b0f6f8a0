#include "io/model/compact_specs.hpp"

#include <algorithm>
#include <memory>
#include <ranges>

#include "lib/kernels/compact_lookup.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::int64_t stored_rows(const h5::Dataset& dataset) {
  return dataset.shape().empty() ? 0 : dataset.shape()[0];
}

/// Searches the file, so that no rank holds all the ids.
template <class IsBelow>
std::int64_t count_ids(const h5::Dataset& ids, const IsBelow& is_below) {
  const auto is_counted = [&](std::int64_t row) {
    std::int64_t stored = 0;
    ids.read({row, 1, 0, 1}, &stored);
    return is_below(stored);
  };
  const auto rows = std::views::iota(std::int64_t{0}, stored_rows(ids));
  return static_cast<std::int64_t>(std::ranges::partition_point(rows, is_counted) - rows.begin());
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
    const Partitions partitions = Partitions::of(table);
    const auto kept_below = [ids, partitions](std::int64_t row) {
      const std::int64_t first = partitions.has_keys() ? partitions.starting_at(row) : row;
      return count_ids(*ids, [&](std::int64_t id) {
        return (partitions.has_keys() ? partitions.partition_of(id) : id) < first;
      });
    };
    table.compact = {stored_rows(*ids), bits, 0, kept_below, 0, partitions.count};
    if (model.has(group + "/fallback")) {
      const h5::Dataset fallback = model.dataset(group + "/fallback");
      table.compact->fallback_rows = stored_rows(fallback);
      table.compact->fallback_dim = static_cast<int>(h5::row_length(fallback.shape()));
    }
    if (table.collision_free) table.collision_free->partitions = partitions.count;
    table.prune.reset();
    table.tail.reset();
  }
}

std::optional<std::int64_t> find_kept(const h5::Dataset& ids, const Partitions& partitions,
                                      std::uint64_t id) {
  const std::int64_t row =
      count_ids(ids, [&](std::int64_t other) { return comes_before(partitions, other, id); });
  std::int64_t found = 0;
  if (row < stored_rows(ids)) ids.read({row, 1, 0, 1}, &found);
  return row < stored_rows(ids) && static_cast<std::uint64_t>(found) == id ? std::optional(row)
                                                                           : std::nullopt;
}

}  // namespace sparsedist
