#include "lib/kernels/launch.hpp"
#include "lib/kernels/row_cells.hpp"

namespace sparsedist {
namespace kernels {

/// A lane takes N floats of a row, so that one load by a warp covers a row of 128.
template <class T, int N>
void pool_rows(Stream stream, Segments segments) {
  using W = Packed<float, N>;
  for_each_row(
      stream, "pool_rows", segments.bags, segments.shapes.widest() / N,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const Segment& segment = segments.holding(i);
        const std::int64_t bag = i - segment.first_bag;
        const std::int64_t cells = segment.shard->dim / N;
        const W* table = on_device(reinterpret_cast<const W*>(segment.shard->rows.weights));
        const std::uint32_t* rows = segment.rows;
        const float* weights = segment.weights;
        const std::uint32_t begin = segment.bag_begin(bag);
        const std::uint32_t end = segment.bag_ends[bag];
        lanes.each(cells, [&](int c) {
          W sum = 0.F;
          SPARSEDIST_OVERLAP_LOADS
          for (std::uint32_t j = begin; j < end; ++j)
            sum = table[rows[j] * cells + c] * (weights ? weights[j] : 1.F) + sum;
          on_device(static_cast<Packed<T, N>*>(segment.vectors))[bag * cells + c] = sum;
        });
      });
}

template <class T, int N>
void pool_any_rows(Stream stream, Segments segments) {
  using W = Packed<float, N>;
  for_each_row(
      stream, "pool_any_rows", segments.bags, segments.shapes.widest() / N,
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const Segment& segment = segments.holding(i);
        const std::int64_t bag = i - segment.first_bag;
        const std::int64_t cells = segment.shard->dim / N;
        const float* weights = segment.weights;
        lanes.each(cells, [&](int c) {
          W sum = 0.F;
          for (std::uint32_t j = segment.bag_begin(bag); j < segment.bag_ends[bag]; ++j) {
            const W cell = cell_of_id<W>(segment, segments.is_training, j, c);
            sum = cell * (weights ? weights[j] : 1.F) + sum;
          }
          on_device(static_cast<Packed<T, N>*>(segment.vectors))[bag * cells + c] = sum;
        });
      });
}

template <class T>
void weight_gradients(Stream stream, Segments segments) {
  for_each_row(
      stream, "weight_gradients", segments.bags, segments.shapes.widest(),
      KOKKOS_LAMBDA(const Lanes& lanes, std::int64_t i) {
        const Segment& segment = segments.holding(i);
        const std::int64_t bag = i - segment.first_bag;
        const std::int64_t dim = segment.shard->dim;
        const T* gradient = static_cast<const T*>(segment.vectors) + bag * dim;
        for (std::uint32_t j = segment.bag_begin(bag); j < segment.bag_ends[bag]; ++j) {
          const float dot = lanes.sum(dim, [&](int c) {
            return cell_of_id<float>(segment, segments.is_training, j, c) * gradient[c];
          });
          lanes.each(1, [&](int) { segment.weight_gradients[j] = dot; });
        }
      });
}

}  // namespace kernels

void pool_rows(Stream stream, const Segments& segments) {
  if (kernel_set() != KernelSet::portable) return cpu::pool_rows(segments);
  with_element(segments.precision, [&]<class T>(T) {
    with_packs_of<pack_size<float>>(segments.shapes, [&]<int N>(PackSize<N>) {
      segments.are_plain ? kernels::pool_rows<T, N>(stream, segments)
                         : kernels::pool_any_rows<T, N>(stream, segments);
    });
  });
}

void weight_gradients(Stream stream, const Segments& segments) {
  with_element(segments.precision,
               [&]<class T>(T) { kernels::weight_gradients<T>(stream, segments); });
}

void list_uses(Stream stream, const Segments& segments, Pair* pairs, Use* uses,
               std::int64_t first_use) {
  // A CPU's thread takes many bags, so that it seldom has to search for their segment.
  constexpr std::int64_t run = space_is_host ? 256 : 1;
  const std::int64_t bytes = element_bytes(segments.precision);
  for_each(
      stream, "list_uses", (segments.bags + run - 1) / run, KOKKOS_LAMBDA(std::int64_t index) {
        const std::int64_t last = lesser(segments.bags, (index + 1) * run);
        for (std::int64_t i = index * run; i < last;) {
          const Segment segment = segments.holding(i);
          const std::int64_t vector_bytes = segment.shard->dim * bytes;
          const std::uint32_t first_key = segment.shard->first_key;
          for (; i < lesser(last, segment.first_bag + segment.bags); ++i) {
            const std::int64_t bag = i - segment.first_bag;
            const void* gradient = static_cast<char*>(segment.vectors) + bag * vector_bytes;
            const std::int64_t end = segment.bag_ends[bag];
            if (!segments.weighted) uses[first_use + i] = {gradient, 1};
            for (std::int64_t j = segment.bag_begin(bag); j < end; ++j) {
              const std::int64_t id = segment.first_id + j;
              pairs[id] =
                  Pair::of(first_key + segment.rows[j], first_use + (segments.weighted ? id : i));
              if (segments.weighted) uses[first_use + id] = {gradient, segment.weights[j]};
            }
          }
        }
      });
}

}  // namespace sparsedist
