#include <algorithm>

#include "lib/kernels/cpu/row_sum.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/row_cells.hpp"

namespace sparsedist::cpu {
namespace {

/// Most ids repeat a row that is in the cache, so it takes this many to keep the memory busy.
constexpr int ids_ahead = 64;

/// Apart, since it is rare and long.
[[gnu::noinline]] const float* read_stranger(const Segment& segment, bool is_training,
                                             std::int64_t j, float* row) {
  const ShardView& shard = *segment.shard;
  const bool has_tail = shard.tail().dim > 0;
  if (!has_tail && !is_training) return std::fill_n(row, shard.dim, 0) - shard.dim;
  vectorized([&](auto) {
    write_stranger(SimdLanes{}, shard, has_tail, has_tail ? 0 : key_of(segment, j),
                   segment.rows[j] - shard.row_count, row);
  });
  return row;
}

/// `wide` has room for two rows.
template <int Lanes, class T, bool IsPlain, class Weight, class Width>
void pool_bags(const Segment segment, const Weight* table, bool is_training, Range bags,
               Width width, float* wide) {
  const ShardView shard = *segment.shard;
  float* spare = wide + width;
  const auto row_of = [&](std::int64_t j) {
    if constexpr (IsPlain) return table + std::int64_t{segment.rows[j]} * width;
    return table + (segment.rows[j] < shard.row_count ? shard.slot_of(segment.rows[j]) : 0) * width;
  };
  std::int64_t j = segment.bag_begin(bags.begin);
  for (std::int64_t bag = bags.begin; bag < bags.end; ++bag) {
    T* out = static_cast<T*>(segment.vectors) + bag * width;
    if constexpr (std::is_same_v<T, float>) wide = out;
    sum_rows<Lanes>(out, wide, width, [&](const auto& add) {
      for (const std::int64_t end = segment.bag_ends[bag]; j < end; ++j) {
        if (!IsPlain && shard.slots)
          __builtin_prefetch(shard.slots +
                             segment.rows[lesser(j + 2 * ids_ahead, segment.ids - 1)]);
        prefetch_row(row_of(lesser(j + ids_ahead, segment.ids - 1)), width);
        const float weight = segment.weights ? segment.weights[j] : 1.F;
        if (IsPlain || segment.rows[j] < shard.row_count) {
          add(weight, row_of(j));
        } else {
          add(weight, read_stranger(segment, is_training, j, spare));
        }
      }
    });
  }
}

/// The bags whose end lies in the range, so that threads share ids and not bags.
Range bags_ending_in(const Segment& segment, Range ids) {
  const auto bags_up_to = [&](std::int64_t id) {
    return std::lower_bound(segment.bag_ends, segment.bag_ends + segment.bags,
                            id - segment.first_id) -
           segment.bag_ends;
  };
  return {bags_up_to(ids.begin), bags_up_to(ids.end)};
}

}  // namespace

void pool_rows(const Segments& segments) {
#pragma omp parallel
  with_element(segments.precision, [&]<class T>(T) {
    const Range ids = thread_share(segments.ids + 1);  // an empty bag may end at 0
    float* wide = thread_row(2 * segments.shapes.widest());
    for (const Segment& segment : std::span(segments.items, segments.count)) {
      const Range bags = bags_ending_in(segment, ids);
      if (bags.begin == bags.end) continue;
      const auto pool = [&](auto is_plain, const auto* table) {
        with_width(segment.shard->dim, [&](auto width) {
          vectorized([&](auto lanes) {
            pool_bags<lanes(), T, is_plain()>(segment, table, segments.is_training, bags, width,
                                              wide);
          });
        });
      };
      if (segments.are_plain) {
        pool(std::true_type(), segment.shard->rows.weights);
      } else if (segment.shard->rounded) {
        pool(std::false_type(), segment.shard->rounded);
      } else {
        pool(std::false_type(), segment.shard->rows.weights);
      }
    }
  });
}

}  // namespace sparsedist::cpu
