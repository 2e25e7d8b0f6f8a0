#include "lib/kernels/compact_lookup.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

SPARSEDIST_INLINE std::int64_t compact_row_of(const SortedView& table, std::int64_t id) {
  std::int64_t low = 0;
  for (std::int64_t high = table.count; low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (table.ids[middle] < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low < table.count && table.ids[low] == id) return low;
  return table.count + (table.fallback_rows > 0 ? id % table.fallback_rows : 0);
}

SPARSEDIST_INLINE float compact_weight(const CompactView& table, std::int64_t dim, std::int64_t row,
                                       int column) {
  if (row >= table.count)
    return table.fallback ? table.fallback[(row - table.count) * dim + column] : 0;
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
  for_each(
      stream, "find_sorted_rows", keys.count, KOKKOS_LAMBDA(std::int64_t i) {
        const KeyAt<SortedView> id(keys, i);
        rows[i] = kernels::compact_row_of(*id.view, id.view->first_id + id.key);
      });
}

void pool_compact_rows(Stream stream, const Segments& segments) {
  with_element(segments.precision,
               [&]<class T>(T) { kernels::pool_compact_rows<T>(stream, segments); });
}

}  // namespace sparsedist
