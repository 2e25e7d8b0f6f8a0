#include "lib/kernels/compact_lookup.hpp"

#include "lib/kernels/each_key.hpp"

namespace sparsedist {
namespace kernels {

SPARSEDIST_INLINE std::int64_t compact_row_of(const SortedView& table, std::int64_t id) {
  std::int64_t low = 0;
  for (std::int64_t high = table.count; low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (comes_before(table.partitions, table.ids[middle], id)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low < table.count && table.ids[low] == id) return low;
  return table.count + (table.partitions.tail_rows > 0 ? table.partitions.tail_row(id) : 0);
}

SPARSEDIST_INLINE float compact_weight(const CompactView& table, std::int64_t dim, std::int64_t row,
                                       int column) {
  if (row >= table.count) {
    const int width = table.fallback_dim;
    return column < width ? table.fallback[(row - table.count) * width + column] : 0;
  }
  if (table.bits == 32) return table.floats[row * dim + column];
  const int bit = column * table.bits;
  const std::uint8_t byte = table.codes[row * ((dim * table.bits + 7) / 8) + bit / 8];
  const int code = (byte >> (bit % 8)) & ((1 << table.bits) - 1);
  return code * table.floats[2 * row] + table.floats[2 * row + 1];
}

template <class T>
void pool_compact_rows(Stream stream, Segments segments) {
  for_each_row(
      stream, "pool_compact_rows", segments.bags, segments.shapes.widest(),
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const Segment& segment = segments.holding(i);
        const CompactView table = *segment.shard->compact;
        const std::int64_t bag = i - segment.first_bag;
        const std::int64_t dim = segment.shard->dim;
        lanes.each(dim, [&](int c) {
          float sum = 0;
          for (std::uint32_t j = segment.bag_begin(bag); j < segment.bag_ends[bag]; ++j) {
            sum += (segment.weights ? segment.weights[j] : 1) *
                   compact_weight(table, dim, segment.rows[j], c);
          }
          static_cast<T*>(segment.vectors)[bag * dim + c] = sum;
        });
      });
}

}  // namespace kernels

void find_sorted_rows(Stream stream, const Keys& keys, std::uint32_t* rows) {
  for_each_key<SortedView>(
      stream, "find_sorted_rows", keys,
      KOKKOS_LAMBDA(const SortedView& view, const RouteKeys& route, std::int64_t j) {
        rows[route.first + j] = kernels::compact_row_of(view, view.first_id + route.key(j));
      });
}

void pool_compact_rows(Stream stream, const Segments& segments) {
  with_element(segments.precision,
               [&]<class T>(T) { kernels::pool_compact_rows<T>(stream, segments); });
}

}  // namespace sparsedist
