#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/spec/table_spec.hpp"
#include "lib/tables/table_start.hpp"

namespace sparsedist {

/// The tables' starts, as the columns of a model file. They list only the tables whose start does
/// not follow from the file's `initial_seed` and their rows, and are absent if there are none.
struct StartRows {
  template <class T>
  using Optional = std::optional<std::vector<T>>;
  using Seed = std::optional<std::uint64_t>;

  static StartRows of(std::span<const TableSpec> tables, std::span<const TableStart> starts,
                      Seed initial_seed);
  TableStart find(const TableSpec& spec, Seed initial_seed, const std::string& file_name) const;

  Optional<std::string> table, missing;
  Optional<std::uint64_t> seed;
  Optional<float> scale;
};

template <class Rows, class Visit>
void for_each_start(Rows& rows, Visit&& visit) {
  visit("/data/table_starts/table", rows.table);
  visit("/data/table_starts/missing", rows.missing);
  visit("/data/table_starts/seed", rows.seed);
  visit("/data/table_starts/scale", rows.scale);
}

}  // namespace sparsedist
