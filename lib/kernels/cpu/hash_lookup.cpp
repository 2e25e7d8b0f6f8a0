#include "lib/kernels/admission.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"

namespace sparsedist::cpu {
namespace {

constexpr int keys_at_once = 512;

/// The searches of a group of keys. Each waits for a probe and then for that row's key, so all take
/// each step together.
class GroupSearch {
 public:
  GroupSearch(const HashView& view, const RouteKeys& route, std::int64_t first, int count)
      : view_(view), open_count_(count) {
    vectorized([&](auto) {
      const HashView own = view;
      const std::uint32_t *low = route.keys + first, *high = route.high_words + first;
      SimdLanes{}.each(count, [&](int i) {
        keys_[i] = low[i] | std::uint64_t{high[i]} << 32;
        const std::int64_t partition = own.partitions.partition_of_key(keys_[i]);
        const std::int64_t begin = own.partitions.first_row_of_keys(partition);
        first_rows_[i] = begin - own.skipped_rows;
        sizes_[i] = own.partitions.first_row_of_keys(partition + 1) - begin;
        places_[i] = HashPartition::home_of(keys_[i], sizes_[i]);
        open_[i] = i;
      });
    });
    for (int i = 0; i < count; ++i) __builtin_prefetch(probe_of(i));
  }

  void finish(std::uint32_t* rows) {
    while (open_count_ > 0) {
      for (const int i : std::span(open_, open_count_)) {
        rows[i] = first_rows_[i] + *probe_of(i) - (*probe_of(i) != 0);
        __builtin_prefetch(view_.keys + rows[i]);
      }
      int left = 0;
      for (const int i : std::span(open_, open_count_)) {
        if (*probe_of(i) == 0) {
          rows[i] = view_.row_count + view_.tail_row(keys_[i]);
          continue;
        }
        places_[i] = places_[i] + 1 < 2 * sizes_[i] ? places_[i] + 1 : 0;
        open_[left] = i;
        left += view_.keys[rows[i]] != keys_[i];
      }
      open_count_ = left;
    }
  }

 private:
  const std::uint32_t* probe_of(int i) const {
    return view_.probes + 2 * first_rows_[i] + places_[i];
  }

  const HashView& view_;
  std::uint64_t keys_[keys_at_once];
  // Of each key's partition:
  std::int64_t first_rows_[keys_at_once], sizes_[keys_at_once], places_[keys_at_once];
  int open_[keys_at_once];
  int open_count_;
};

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
        GroupSearch(view, route, j, lesser<std::int64_t>(keys_at_once, end - j))
            .finish(rows + route.first + j);
    }
  }
}

}  // namespace sparsedist::cpu
