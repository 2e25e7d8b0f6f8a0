#include "lib/kernels/relay.hpp"

#include "lib/kernels/launch.hpp"

namespace sparsedist {
namespace kernels {

template <class T, bool IsForward>
void relay(Stream stream, const char* name, Relayed relayed) {
  for_each_row(
      stream, name, relayed.count * relayed.most_bags, relayed.shapes.widest() / numbers_in<T>,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const RelayedBags item = relayed.items[i / relayed.most_bags];
        const std::int64_t bag = i % relayed.most_bags;
        if (bag >= item.bags) return;
        const int cells = item.columns / numbers_in<T>;
        T* total = on_device(static_cast<T*>(item.total)) + bag * cells;
        // A lane keeps the same columns from part to part, so the lanes need no barrier.
        for (int p = item.first_part; p < item.first_part + item.parts; ++p) {
          T* part = on_device(static_cast<T*>(relayed.parts[p])) + bag * cells;
          if (IsForward) {
            lanes.each(cells, [&](int c) { total[c] = total[c] + part[c]; });
          } else {
            lanes.each(cells, [&](int c) { part[c] = total[c]; });
          }
        }
      });
}

}  // namespace kernels

void add_partial_sums(Stream stream, const Relayed& relayed) {
  with_cell(relayed.precision, relayed.shapes,
            [&]<class T>(T) { kernels::relay<T, true>(stream, "add_partial_sums", relayed); });
}

void share_gradients(Stream stream, const Relayed& relayed) {
  with_cell(relayed.precision, relayed.shapes,
            [&]<class T>(T) { kernels::relay<T, false>(stream, "share_gradients", relayed); });
}

}  // namespace sparsedist
