#include "lib/kernels/admission.hpp"
#include "lib/kernels/cpu/threads.hpp"

namespace sparsedist::cpu {
namespace {

constexpr int keys_at_once = 64;

/// A search waits for its probe and then for its row's key, so a group takes each step together.
/// Most keys are at their first probe.
void find_group(const HashView& view, const RouteKeys& route, std::int64_t first, int count,
                std::uint32_t* rows) {
  std::uint64_t keys[keys_at_once];
  const std::uint32_t* probes[keys_at_once];
  std::int64_t partitions[keys_at_once], first_rows[keys_at_once];
  for (int i = 0; i < count; ++i) {
    keys[i] = route.key(first + i);
    partitions[i] = view.partitions.partition_of(keys[i]) - view.first_partition;
    first_rows[i] = view.first_row(partitions[i]);
    const std::int64_t size = view.first_row(partitions[i] + 1) - first_rows[i];
    probes[i] = view.probes + 2 * first_rows[i] + HashPartition::home_of(keys[i], size);
    __builtin_prefetch(probes[i]);
  }
  for (int i = 0; i < count; ++i) {
    rows[i] = first_rows[i] + *probes[i] - (*probes[i] != 0);
    __builtin_prefetch(view.keys + rows[i]);
  }
  for (int i = 0; i < count; ++i) {
    if (*probes[i] != 0 && view.keys[rows[i]] == keys[i]) continue;
    const std::uint32_t row = HashPartition(view, partitions[i]).find(keys[i]);
    rows[i] = row == HashPartition::nowhere ? view.row_count + view.tail_row(keys[i])
                                            : first_rows[i] + row;
  }
}

}  // namespace

void find_hashed_rows(const Keys& keys, std::uint32_t* rows) {
#pragma omp parallel
  {
    const Range share = thread_share(keys.count);
    for (const RouteKeys& route : std::span(keys.routes, keys.route_count)) {
      const HashView view = *static_cast<const HashView*>(route.index);
      const std::int64_t end = lesser(route.count, share.end - route.first);
      for (std::int64_t j = std::max<std::int64_t>(share.begin - route.first, 0); j < end;
           j += keys_at_once)
        find_group(view, route, j, lesser<std::int64_t>(keys_at_once, end - j),
                   rows + route.first + j);
    }
  }
}

}  // namespace sparsedist::cpu
