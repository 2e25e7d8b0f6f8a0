#include "io/model/start_rows.hpp"

#include <algorithm>

#include "lib/tables/tables.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

TableStart unlisted_start(const TableSpec& table, StartRows::Seed initial_seed) {
  if (!initial_seed) return {};
  return {Untrained::once_updated, *initial_seed, table_bound({.rows = table.rows})};
}

template <class T>
void append_start_cell(StartRows::Optional<T>& column, T value) {
  (column ? *column : column.emplace()).push_back(std::move(value));
}

}  // namespace

StartRows StartRows::of(std::span<const TableSpec> tables, std::span<const TableStart> starts,
                        Seed initial_seed) {
  StartRows rows;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    if (tables[t].has_partitions() || starts[t] == unlisted_start(tables[t], initial_seed))
      continue;
    append_start_cell(rows.table, tables[t].name);
    append_start_cell(rows.missing, std::string(name_of(starts[t].is_missing)));
    append_start_cell(rows.seed, starts[t].seed);
    append_start_cell(rows.scale, starts[t].bound);
  }
  return rows;
}

TableStart StartRows::find(const TableSpec& spec, Seed initial_seed,
                           const std::string& file_name) const {
  if (!table || std::ranges::count(*table, spec.name) == 0)
    return unlisted_start(spec, initial_seed);
  const std::size_t row = std::ranges::find(*table, spec.name) - table->begin();
  const auto reaches = [&](const auto& column) { return column && row < column->size(); };
  const auto rule = reaches(missing) ? from_name<Untrained>((*missing)[row]) : std::nullopt;
  if (!rule || !reaches(seed) || !reaches(scale))
    throw InputError("{}: /data/table_starts does not describe table '{}'", file_name, spec.name);
  return {*rule, (*seed)[row], (*scale)[row]};
}

}  // namespace sparsedist
