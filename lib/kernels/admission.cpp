#include "lib/kernels/admission.hpp"

#include "lib/kernels/each_key.hpp"
#include "lib/kernels/kernel_set.hpp"
#include "lib/kernels/row_cells.hpp"
#include "lib/kernels/simd_rows.hpp"

namespace sparsedist {
namespace kernels {

constexpr std::uint32_t nowhere = HashPartition::nowhere;

KOKKOS_INLINE_FUNCTION std::int64_t own_partition(const HashView& view, std::uint64_t key) {
  return view.partitions.partition_of(key) - view.first_partition;
}

KOKKOS_INLINE_FUNCTION std::uint32_t hashed_row(const HashView& view, std::uint64_t key) {
  const HashPartition partition(view, own_partition(view, key));
  const std::uint32_t row = partition.find(key);
  return row == nowhere ? view.row_count + view.tail_row(key) : partition.first_row + row;
}

/// A heap sort, since a GPU's thread has no stack to speak of.
template <class Before>
KOKKOS_INLINE_FUNCTION void sort_strangers(Stranger* all, std::int64_t count,
                                           const Before& before) {
  const auto sift = [&](Stranger sinking, std::int64_t i, std::int64_t size) {
    for (std::int64_t child = 2 * i + 1; child < size; i = child, child = 2 * i + 1) {
      child += child + 1 < size && before(all[child], all[child + 1]);
      if (!before(sinking, all[child])) break;
      all[i] = all[child];
    }
    all[i] = sinking;
  };
  for (std::int64_t i = count / 2; i-- > 0;) sift(all[i], i, count);
  for (std::int64_t size = count - 1; size > 0; --size) {
    const Stranger last = all[size];
    all[size] = all[0];
    sift(last, 0, size);
  }
}

/// One partition, with its bucket.
class Door {
 public:
  KOKKOS_FUNCTION Door(const Admission& all, std::int64_t bucket)
      : view(last_starting_by(all.views, all.view_count, &HashView::first_bucket, bucket)),
        partition(view, bucket - view.first_bucket),
        strangers(all.strangers + all.starts[bucket]),
        arrivals(static_cast<std::int64_t>(all.starts[bucket + 1] - all.starts[bucket])),
        head_(view.heads[bucket - view.first_bucket]),
        counts_(view.counts[bucket - view.first_bucket]),
        step_(static_cast<std::uint32_t>(head_.steps + 1)),
        safe_steps_(head_.steps % view.rule.every + 1) {}

  /// The commonest come first, and among equals the lower key.
  KOKKOS_FUNCTION void admit() {
    ++head_.steps;
    counts_.misses += arrivals;
    counts_.occupied = head_.filled;
    if (is_full() && view.rule.evict == Eviction::never) return;
    // So that what was popular once can lose its row. Any more often, and a table that is small
    // beside a batch would know nothing of its keys.
    if (head_.steps % 32 == 0 && head_.contested >= 4 * partition.rows) {
      partition.halve_counts();
      head_.contested = 0;
    }
    const std::int64_t distinct = merge_repeats();
    const bool must_wait = view.rule.min_count > 1 || (view.rule.evict == Eviction::lfu &&
                                                       head_.filled + distinct > partition.rows);
    for (std::int64_t i = 0; must_wait && i < distinct; ++i)
      strangers[i].count = partition.count_waiting(strangers[i].key, strangers[i].count);
    sort_strangers(strangers, distinct, [](const Stranger& a, const Stranger& b) {
      return a.count != b.count ? a.count > b.count : a.key < b.key;
    });
    for (std::int64_t i = 0; i < distinct; ++i) {
      Stranger& stranger = strangers[i];
      if (stranger.count < static_cast<std::uint32_t>(view.rule.min_count)) break;
      stranger.row = take_row(stranger.count);
      if (stranger.row == nowhere) continue;
      if (must_wait) partition.stop_waiting(stranger.key);
      partition.seat(stranger.key, stranger.row, RowUse::of(stranger.count, step_));
      ++counts_.moved;
    }
    counts_.occupied = head_.filled;
  }

  const HashView& view;
  const HashPartition partition;
  Stranger* const strangers;
  const std::int64_t arrivals;

 private:
  KOKKOS_FUNCTION bool is_full() const { return head_.filled == partition.rows; }

  KOKKOS_FUNCTION std::int64_t merge_repeats() const {
    sort_strangers(strangers, arrivals,
                   [](const Stranger& a, const Stranger& b) { return a.key < b.key; });
    std::int64_t distinct = 0;
    for (std::int64_t i = 0; i < arrivals; ++i) {
      if (distinct > 0 && strangers[distinct - 1].key == strangers[i].key) {
        ++strangers[distinct - 1].count;
      } else {
        strangers[distinct++] = strangers[i];
      }
    }
    return distinct;
  }

  /// Lower is evicted first.
  KOKKOS_FUNCTION std::uint32_t worth(RowUse use) const {
    const std::uint32_t youth = RowUse::step_mask - use.age(step_);
    return view.rule.evict == Eviction::lfu ? use.count() << 24 | youth : youth << 8 | use.count();
  }

  /// A free row, or else the worst of the next few that are not safe. By frequency, it goes only to
  /// a key that is as common.
  KOKKOS_FUNCTION std::uint32_t take_row(std::uint32_t count) {
    constexpr std::int64_t sample = 32;
    if (!is_full()) return head_.filled++;
    if (view.rule.evict == Eviction::never) return nowhere;
    ++head_.contested;
    std::uint32_t worst = nowhere, least = UINT32_MAX;
    std::int64_t row = head_.hand;
    for (std::int64_t i = lesser(sample, partition.rows); i > 0; --i) {
      const RowUse use = partition.uses[row];
      if (use.age(step_) >= safe_steps_ && worth(use) < least) least = worth(use), worst = row;
      row = row + 1 < partition.rows ? row + 1 : 0;
    }
    head_.hand = row;
    if (worst == nowhere) return nowhere;
    if (view.rule.evict == Eviction::lfu && partition.uses[worst].count() > count) return nowhere;
    partition.unlink(worst);
    ++counts_.evicted;
    return worst;
  }

  PartitionHead& head_;
  PartitionCounts& counts_;
  std::uint32_t step_;
  std::int64_t safe_steps_;  ///< since the last multiple of `every`
};

struct StartAdmitted {
  Admission admission;

  template <class AnyLanes>
  KOKKOS_FUNCTION void operator()(const AnyLanes& lanes, std::int64_t bucket) const {
    if (admission.starts[bucket] == admission.starts[bucket + 1]) return;
    const Door door(admission, bucket);
    for (std::int64_t i = 0; i < door.arrivals; ++i) {
      const Stranger one = door.strangers[i];
      if (one.row == nowhere) continue;
      start_row(lanes, *door.view.shard, door.partition.first_row + one.row, door.view.has_tail(),
                one.key, door.view.tail_row(one.key));
    }
  }
};

}  // namespace kernels

void find_hashed_rows(Stream stream, const Keys& keys, std::uint32_t* rows) {
  if (kernel_set() != KernelSet::portable) return cpu::find_hashed_rows(keys, rows);
  for_each_key<HashView>(
      stream, "find_hashed_rows", keys,
      KOKKOS_LAMBDA(const HashView& view, const RouteKeys& route, std::int64_t j) {
        rows[route.first + j] = kernels::hashed_row(view, route.key(j));
      });
}

void note_uses(Stream stream, const Admission& admission, const Keys& keys,
               const std::uint32_t* rows) {
  std::uint32_t* sizes = admission.sizes;
  for_each_key<HashView>(
      stream, "note_uses", keys,
      KOKKOS_LAMBDA(const HashView& view, const RouteKeys& route, std::int64_t j) {
        if (j == 0) add_atomically(on_device(view.counts)->lookups, route.count);
        const std::uint32_t row = rows[route.first + j];
        const auto step = static_cast<std::uint32_t>(view.heads->steps + 1);
        if (row >= view.row_count) {
          add_atomically(sizes[view.first_bucket + kernels::own_partition(view, route.key(j))], 1U);
          return;
        }
        prefetch_for_later(view.uses, rows + route.first, j, route.count);
        // Any other thread stores the same, whether it reads the word before this one or after.
        const RowUse use{load_relaxed(view.uses[row].word)};
        store_relaxed(view.uses[row].word,
                      RowUse::of(use.count() + (use.age(step) > 0), step).word);
      });
}

void lay_out_buckets(Stream stream, const Admission& admission, ScanWorkspace& workspace) {
  const std::uint32_t* sizes = admission.sizes;
  prefix_sum(
      stream, "lay_out_buckets", admission.buckets, admission.starts, workspace,
      KOKKOS_LAMBDA(std::int64_t i) { return std::uint64_t{sizes[i]}; });
  zero_bytes(stream, admission.sizes, admission.buckets * sizeof *sizes);
}

void gather_strangers(Stream stream, const Admission& admission, const Keys& keys,
                      const std::uint32_t* rows) {
  for_each_key<HashView>(
      stream, "gather_strangers", keys,
      KOKKOS_LAMBDA(const HashView& view, const RouteKeys& route, std::int64_t j) {
        if (rows[route.first + j] < view.row_count) return;
        const std::int64_t bucket = view.first_bucket + kernels::own_partition(view, route.key(j));
        const std::uint64_t place = admission.starts[bucket] + take_turn(admission.sizes[bucket]);
        admission.strangers[place] = {route.key(j), 1, kernels::nowhere};
      });
}

void admit_strangers(Stream stream, const Admission& admission) {
  for_each(
      stream, "admit_strangers", admission.buckets, KOKKOS_LAMBDA(std::int64_t bucket) {
        admission.sizes[bucket] = 0;
        kernels::Door(admission, bucket).admit();
      });
}

void find_admitted_rows(Stream stream, const Keys& keys, std::uint32_t* rows) {
  for_each_key<HashView>(
      stream, "find_admitted_rows", keys,
      KOKKOS_LAMBDA(const HashView& view, const RouteKeys& route, std::int64_t j) {
        std::uint32_t& row = rows[route.first + j];
        if (row >= view.row_count) row = kernels::hashed_row(view, route.key(j));
      });
}

void start_admitted_rows(Stream stream, const Admission& admission) {
  for_each_simd_row(stream, "start_admitted_rows", admission.buckets, warp_lanes,
                    kernels::StartAdmitted{admission});
}

void clear_keys(Stream stream, const HashView& view) {
  std::uint64_t* keys = view.keys;
  for_each(
      stream, "clear_keys", view.row_count,
      KOKKOS_LAMBDA(std::int64_t row) { keys[row] = no_key; });
}

void link_rows(Stream stream, const HashView& view) {
  for_each(
      stream, "link_rows", view.partition_count, KOKKOS_LAMBDA(std::int64_t p) {
        const HashPartition partition(view, p);
        for (std::uint32_t row = 0; row < view.heads[p].filled; ++row)
          partition.seat(partition.keys[row], row, partition.uses[row]);
      });
}

}  // namespace sparsedist
