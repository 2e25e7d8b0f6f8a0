#include "lib/kernels/cpu/plain_routes.hpp"

#include <algorithm>
#include <atomic>

#include "lib/kernels/cpu/vectorized.hpp"

namespace sparsedist::cpu {
namespace {

using kernels::RoutedBag;

template <class F>
void with_ids(const Bags& bags, const F& f) {
  bags.narrow_ids ? f(bags.narrow_ids) : f(bags.wide_ids);
}

std::uint32_t folded(std::uint64_t id, std::uint64_t rows) { return id < rows ? id : id % rows; }

std::uint32_t is_trained(const std::uint32_t* bits, std::uint32_t row) {
  return bits[row / 32] >> row % 32 & 1;
}

}  // namespace

bool is_plain(const RoutedBag& bag) {
  const LookupRoutes& lookup = bag.lookup;
  return bag.shards() == 1 && !lookup.sends_empty_bags && !bag.routing.weighted &&
         !bag.routing.has_wide_keys && lookup.partitions.count == 1 &&
         !lookup.partitions.has_keys();
}

void count_plain_ids(const RoutedBag& first, std::int64_t end) {
  const LookupRoutes lookup = first.lookup;
  const std::int64_t* offsets = lookup.bags.offsets + first.sample;
  const std::int64_t bags = end - first.sample;
  std::uint32_t* counts = &first.count(lookup.routes[0]);
  if (!lookup.trained.bits) {
    for (std::int64_t b = 0; b < bags; ++b) counts[b] = offsets[b + 1] - offsets[b];
    return;
  }
  std::uint64_t dropped = offsets[bags] - offsets[0];
  with_ids(lookup.bags, [&](const auto* ids) {
    for (std::int64_t b = 0; b < bags; ++b) {
      std::uint32_t count = 0;
      for (std::int64_t i = offsets[b]; i < offsets[b + 1]; ++i)
        count += is_trained(lookup.trained.bits, folded(ids[i], lookup.table_rows));
      dropped -= counts[b] = count;
    }
  });
  std::atomic_ref(*lookup.trained.dropped).fetch_add(dropped, std::memory_order_relaxed);
}

void write_plain_bags(const RoutedBag& first, std::int64_t end, std::uint32_t* ends,
                      std::uint32_t* rows) {
  const LookupRoutes lookup = first.lookup;
  const std::uint32_t* counts = &first.count(lookup.routes[0]);
  const auto before = static_cast<std::uint32_t>(first.ahead(lookup.routes[0]).ids());
  std::uint32_t kept = 0;
  for (std::int64_t b = 0; b < end - first.sample; ++b) {
    if (counts[b] > 0) *ends++ = before + (kept += counts[b]);
  }
  with_ids(lookup.bags, [&](const auto* all_ids) {
    const auto* ids = all_ids + lookup.bags.offsets[first.sample];
    vectorized([=, bits = lookup.trained.bits, table_rows = lookup.table_rows](auto) {
      std::remove_cvref_t<decltype(*ids)> largest = 0;
      for (std::int64_t i = 0; i < kept && !bits; ++i) largest = std::max(largest, ids[i]);
      if (!bits && largest < table_rows) return void(std::copy_n(ids, kept, rows));
      // A dropped id is written too, and then overwritten, which takes no branch.
      for (std::int64_t i = 0, written = 0; written < kept; ++i) {
        const std::uint32_t row = rows[written] = folded(ids[i], table_rows);
        written += bits ? is_trained(bits, row) : 1;
      }
    });
  });
}

}  // namespace sparsedist::cpu
