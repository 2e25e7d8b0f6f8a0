#include <algorithm>

#include "lib/kernels/cpu/row_sum.hpp"
#include "lib/kernels/cpu/threads.hpp"
#include "lib/kernels/cpu/vectorized.hpp"
#include "lib/kernels/tables.hpp"

namespace sparsedist::cpu {
namespace {

template <int Lanes, class T, class Width>
void pool_bags(const Segment segment, Range bags, Width width, float* wide) {
  const float* table = segment.shard->rows.weights;
  const auto row_of = [&](std::int64_t j) { return table + std::int64_t{segment.rows[j]} * width; };
  std::int64_t j = segment.bag_begin(bags.begin);
  for (std::int64_t bag = bags.begin; bag < bags.end; ++bag) {
    T* out = static_cast<T*>(segment.vectors) + bag * width;
    if constexpr (std::is_same_v<T, float>) wide = out;
    sum_rows<Lanes>(wide, width, [&](const auto& add) {
      for (const std::int64_t end = segment.bag_ends[bag]; j < end; ++j) {
        prefetch_row(row_of(lesser(j + prefetch_distance, segment.ids - 1)), width);
        add(segment.weights ? segment.weights[j] : 1.F, row_of(j));
      }
    });
    if constexpr (!std::is_same_v<T, float>) std::copy_n(wide, int{width}, out);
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
    float* wide = thread_row(segments.shapes.widest());
    for (const Segment& segment : std::span(segments.items, segments.count)) {
      const Range bags = bags_ending_in(segment, ids);
      if (bags.begin == bags.end) continue;
      with_width(segment.shard->dim, [&](auto width) {
        vectorized([&](auto lanes) { pool_bags<lanes(), T>(segment, bags, width, wide); });
      });
    }
  });
}

}  // namespace sparsedist::cpu
