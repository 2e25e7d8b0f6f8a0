#include "lib/kernels/pruning.hpp"

#include "lib/kernels/each_key.hpp"
#include "lib/kernels/row_cells.hpp"

namespace sparsedist {
namespace kernels {

/// One partition's claims to its private rows, as a heap with the weakest on top.
class Contest {
 public:
  static constexpr std::uint32_t nobody = UINT32_MAX;

  KOKKOS_FUNCTION Contest(const PrunedView& view, const Reassignment& rule, std::int64_t partition)
      : view_(view),
        rule_(rule),
        partition_(partition),
        first_row_(view.first_row(partition)),
        size_(view.first_row(partition + 1) - first_row_ - 1),
        heap_(view.claims + first_row_),
        slots_(view.slots + partition * view.partitions.ids_each),
        utility_(view.utility + partition * view.partitions.ids_each) {}

  KOKKOS_FUNCTION void seat_residents() {
    for (std::int32_t slot = 1; slot <= size_; ++slot) {
      const std::int64_t id = view_.row_ids[first_row_ + slot];
      const auto index =
          id == free_row ? nobody : static_cast<std::uint32_t>(id / view_.partitions.count);
      heap_[slot - 1] = {index == nobody ? 0 : utility_[index] * rule_.margin, index, slot};
    }
    for (std::int64_t i = size_ / 2; i-- > 0;) sift_down(i);
  }

  KOKKOS_FUNCTION void hear_challengers() {
    float to_beat = heap_[0].strength;
    const float decay = rule_.decay;
    const std::int64_t ids = view_.partitions.ids_each;
    for (std::int64_t index = 0; index < ids; ++index) {
      const float utility = utility_[index];
      if (utility == 0) continue;
      utility_[index] = utility * decay;
      if (utility <= to_beat || slots_[index] != 0) continue;
      heap_[0] = {utility, static_cast<std::uint32_t>(index), heap_[0].slot};
      sift_down(0);
      to_beat = heap_[0].strength;
    }
  }

  KOKKOS_FUNCTION void award_rows() {
    PartitionCounts& counts = view_.counts[partition_];
    for (std::int64_t slot = 0; slot <= size_; ++slot) view_.moved[first_row_ + slot] = unmoved;
    for (std::int64_t i = 0; i < size_; ++i) {
      const Claim claim = heap_[i];
      if (claim.index == nobody) continue;
      ++counts.occupied;
      if (slots_[claim.index] == claim.slot) continue;
      std::int64_t& owner = view_.row_ids[first_row_ + claim.slot];
      if (owner != free_row) slots_[owner / view_.partitions.count] = 0;
      counts.evicted += owner != free_row;
      ++counts.moved;
      owner = claim.index * view_.partitions.count + view_.first_partition + partition_;
      slots_[claim.index] = claim.slot;
      view_.moved[first_row_ + claim.slot] = first_row_ + claim.slot;
    }
  }

 private:
  KOKKOS_FUNCTION static bool is_weaker(const Claim& a, const Claim& b) {
    if (a.strength != b.strength) return a.strength < b.strength;
    return a.index != b.index ? a.index > b.index : a.slot < b.slot;
  }

  KOKKOS_FUNCTION void sift_down(std::int64_t i) {
    const Claim sinking = heap_[i];
    for (std::int64_t child = 2 * i + 1; child < size_; i = child, child = 2 * i + 1) {
      if (child + 1 < size_ && is_weaker(heap_[child + 1], heap_[child])) ++child;
      if (!is_weaker(heap_[child], sinking)) break;
      heap_[i] = heap_[child];
    }
    heap_[i] = sinking;
  }

  const PrunedView& view_;
  const Reassignment& rule_;
  std::int64_t partition_;
  std::int64_t first_row_;
  std::int64_t size_;
  Claim* heap_;
  std::int32_t* slots_;
  float* utility_;
};

}  // namespace kernels

void find_physical_rows(Stream stream, const Keys& keys, std::uint32_t* rows) {
  for_each_key<PrunedView>(
      stream, "find_physical_rows", keys,
      KOKKOS_LAMBDA(const PrunedView& view, const RouteKeys& route, std::int64_t j) {
        const std::uint32_t place = route.keys[j];
        const std::int64_t partition = place / view.partitions.ids_each;
        const std::int64_t id = place % view.partitions.ids_each * view.partitions.count +
                                view.first_partition + partition;
        rows[route.first + j] = view.slots[place] == 0 && view.has_tail()
                                    ? view.row_count + view.tail_row(id)
                                    : view.first_row(partition) + view.slots[place];
      });
}

void count_utility(Stream stream, const Keys& keys) {
  for_each_key<PrunedView>(
      stream, "count_utility", keys,
      KOKKOS_LAMBDA(const PrunedView& view, const RouteKeys& route, std::int64_t j) {
        const std::uint32_t place = route.keys[j];
        PartitionCounts& counts = on_device(view.counts)[place / view.partitions.ids_each];
        // Equal terms give the same sum in any order.
        add_atomically(on_device(view.utility)[place], 1.F);
        if (j == 0) add_atomically(counts.lookups, route.count);
        if (view.slots[place] == 0) add_atomically(counts.misses, std::int64_t{1});
      });
}

void clear_rows(Stream stream, const PrunedView& view) {
  for_each(
      stream, "clear_rows", view.partition_count, KOKKOS_LAMBDA(std::int64_t partition) {
        const std::int64_t first = view.first_row(partition);
        for (std::int64_t row = first; row < view.first_row(partition + 1); ++row) {
          view.row_ids[row] = row == first ? fallback_row : free_row;
        }
      });
}

void reassign_rows(Stream stream, const PrunedView& view, const Reassignment& rule) {
  for_each(
      stream, "reassign_rows", view.partition_count, KOKKOS_LAMBDA(std::int64_t partition) {
        kernels::Contest contest(view, rule, partition);
        contest.seat_residents();
        contest.hear_challengers();
        contest.award_rows();
      });
}

void start_moved_rows(Stream stream, const PrunedView& view, std::int64_t first,
                      std::int64_t count) {
  for_each_row(
      stream, "start_moved_rows", count, warp_lanes,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const std::int64_t row = first + i;
        if (view.moved[row] == unmoved) return;
        const std::int64_t id = view.row_ids[row];
        start_row(lanes, *view.shard, row, view.has_tail(), id, view.tail_row(id));
      });
}

}  // namespace sparsedist
