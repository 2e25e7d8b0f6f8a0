#include <algorithm>
#include <tuple>

#include "lib/kernels/random.hpp"
#include "lib/tables/pruned_index.hpp"
#include "tests/lib/support/reference.hpp"

namespace sparsedist::testing {
namespace {

struct PrunedTable {
  PrunedTable(const TableSpec& spec)
      : table(spec),
        group("/tables/" + spec.name + '/'),
        partitions(std::clamp<std::int64_t>(spec.prune->keep_rows / 64, 1, 1024)) {}

  std::int64_t cell(std::int64_t id) const {
    return id % partitions * ((table.rows + partitions - 1) / partitions) + id / partitions;
  }
  std::int64_t fallback(std::int64_t partition) const {
    return table.prune->keep_rows * partition / partitions;
  }

  void give_row(std::int64_t row, std::int64_t id, std::uint64_t seed, Snapshot& state) const {
    double& owner = state.at(group + "row_ids")[row];
    if (owner >= 0) state.at(group + "slots")[cell(owner)] = 0;
    owner = id;
    state.at(group + "slots")[cell(id)] = row - fallback(id % partitions);
    const Random random = Random(seed, "/tables/" + table.name).at(id);
    for (int c = 0; c < table.dim; ++c) {
      state.at(group + "weights")[row * table.dim + c] =
          random.symmetric(c, 1 / std::sqrt(table.rows));
      for (const char* name : {"adagrad_sum", "adam_m", "adam_v"}) {
        if (state.contains(group + name)) state.at(group + name)[row * table.dim + c] = 0;
      }
    }
    if (state.contains(group + "rowwise_adagrad_sum"))
      state.at(group + "rowwise_adagrad_sum")[row] = 0;
  }

  /// Each id without a row, in ascending order, unseats the weakest holder if it is stronger.
  void contest(std::int64_t partition, float margin, std::uint64_t seed, Snapshot& state) const {
    const auto utility = [&](std::int64_t id) {
      return static_cast<float>(state.at(group + "utility")[cell(id)]);
    };
    std::vector<std::tuple<float, std::int64_t, std::int64_t>> holders;  // strength, -id, row
    for (std::int64_t row = fallback(partition) + 1; row < fallback(partition + 1); ++row) {
      const auto id = static_cast<std::int64_t>(state.at(group + "row_ids")[row]);
      holders.emplace_back(id < 0 ? 0 : utility(id) * margin, id < 0 ? -table.rows : -id, row);
    }
    for (std::int64_t id = partition; id < table.rows; id += partitions) {
      auto& [strength, minus_id, row] = *std::ranges::min_element(holders);
      if (state.at(group + "slots")[cell(id)] != 0 || utility(id) <= strength) continue;
      strength = utility(id);
      minus_id = -id;
    }
    for (const auto& [strength, minus_id, row] : holders) {
      if (-minus_id < table.rows && state.at(group + "row_ids")[row] != -minus_id)
        give_row(row, -minus_id, seed, state);
    }
  }

  const TableSpec& table;
  std::string group;
  std::int64_t partitions;
};

}  // namespace

std::int64_t physical_row(const TableSpec& table, const Snapshot& state, std::int64_t id) {
  if (!table.prune) return id;
  const PrunedTable pruned(table);
  const std::vector<double>& owners = state.at(pruned.group + "row_ids");
  const auto own = std::ranges::find(owners, id);
  return own == owners.end() ? pruned.fallback(id % pruned.partitions) : own - owners.begin();
}

bool prune_after(const Experiment& experiment, const TableSpec& table, std::int64_t step,
                 const std::map<std::int64_t, int>& counts, Snapshot& state) {
  const PrunedTable pruned(table);
  std::vector<double>& utility = state.at(pruned.group + "utility");
  // In floats, since rounding decides ties.
  for (const auto& [id, count] : counts) {
    for (int i = 0; i < count; ++i)
      utility[pruned.cell(id)] = static_cast<float>(utility[pruned.cell(id)] + 1);
  }
  const bool evicts = step % table.prune->every == 0;
  if (!evicts && (step > table.prune->every || (step & (step - 1)) != 0)) return false;
  for (std::int64_t partition = 0; partition < pruned.partitions; ++partition) {
    pruned.contest(partition, PrunedIndex::margin, experiment.seed, state);
  }
  for (double& value : utility)
    value = static_cast<float>(value) * (evicts ? PrunedIndex::decay : 1);
  return true;
}

}  // namespace sparsedist::testing
