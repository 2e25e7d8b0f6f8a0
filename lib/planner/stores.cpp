#include "lib/planner/stores.hpp"

#include <algorithm>
#include <span>

#include "lib/planner/search.hpp"
#include "lib/tables/shard_sizes.hpp"

namespace sparsedist {
namespace {

constexpr std::array cache_shares{0.1, 0.01, 0.001};

double all_bytes(const TableSpec& table, const Workload& work) {
  return 1.0 * table.physical_rows() * record_bytes(table, table.dim, work.optimizer_of(table));
}

/// Any shard may get all of a step's ids, and a batch may have more than the mean.
void size_cache(TableDemand& table, const Workload& work, double share) {
  TableSpec& spec = table.spec;
  if (spec.cache_rows > 0) return;
  const double ids = work.batch * table.lookups * spec.ids_per_sample;
  spec.least_cache_rows = std::llround(std::clamp(2 * ids, 0x1p16, 0x1p40));
  spec.cache_rows = std::llround(std::ceil(share * spec.physical_rows()));
}

Workload with_first_moved(Workload work, std::span<const int> tables, double share,
                          const Cluster& cluster) {
  constexpr double usable = 0.7;  // the loader and the page cache need the rest
  double room = cluster.hardware.is_host ? 0 : usable * cluster.host_memory * cluster.ranks();
  for (const TableDemand& table : work.tables)
    room -= table.spec.store == Store::host ? all_bytes(table.spec, work) : 0;
  for (const int t : tables) {
    TableSpec& spec = work.tables[t].spec;
    spec.store = all_bytes(spec, work) <= room ? Store::host : Store::disk;
    if (spec.store == Store::host) room -= all_bytes(spec, work);
    size_cache(work.tables[t], work, share);
  }
  return work;
}

}  // namespace

void choose_stores(Workload& work, const Cluster& cluster) {
  std::vector<int> movable;
  for (int t = 0; t < std::ssize(work.tables); ++t) {
    TableSpec& spec = work.tables[t].spec;
    if (spec.store == Store::automatic && !spec.compact) movable.push_back(t);
    if (spec.store == Store::automatic || spec.compact) spec.store = Store::device;
    if (spec.is_cached()) size_cache(work.tables[t], work, cache_shares[0]);
  }
  if (movable.empty() || can_fit(work, cluster)) return;
  std::ranges::stable_sort(movable, std::greater{},
                           [&](int t) { return all_bytes(work.tables[t].spec, work); });
  for (const double share : cache_shares) {
    const auto moved = [&](std::size_t count) {
      return with_first_moved(work, std::span(movable).first(count), share, cluster);
    };
    for (std::size_t count = 1; count <= movable.size(); count += 1 + count / 4) {
      const bool is_last = count + 1 + count / 4 > movable.size();
      if (Workload tried = moved(is_last ? movable.size() : count); can_fit(tried, cluster)) {
        work = std::move(tried);
        return;
      }
    }
  }
}

}  // namespace sparsedist
