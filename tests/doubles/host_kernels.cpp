// Lets the CPU's kernels stand in for a GPU's: device memory is open only while one runs, so any
// other code that touches it crashes, as it would on a GPU.

#include <Kokkos_Core.hpp>

#include "lib/kernels/matmul.hpp"
#include "lib/kernels/sort.hpp"
#include "tests/doubles/cuda_double.hpp"

namespace sparsedist::doubles {
namespace {

[[maybe_unused]] const bool watches_kokkos = [] {
  namespace tools = Kokkos::Tools::Experimental;
  const auto begin = [](const char*, std::uint32_t, std::uint64_t*) { begin_kernel(); };
  const auto end = [](std::uint64_t) { end_kernel(); };
  tools::set_begin_parallel_for_callback(begin);
  tools::set_begin_parallel_reduce_callback(begin);
  tools::set_begin_parallel_scan_callback(begin);
  tools::set_end_parallel_for_callback(end);
  tools::set_end_parallel_reduce_callback(end);
  tools::set_end_parallel_scan_callback(end);
  return true;
}();

}  // namespace

// Products and sorts do not go through Kokkos, so the linker wraps them. CMake names the symbols.
void real_multiply(Multiplier*, Stream, const Product&) asm("__real_" MULTIPLY_SYMBOL);
void wrap_multiply(Multiplier*, Stream, const Product&) asm("__wrap_" MULTIPLY_SYMBOL);
void real_sort(Stream, SortablePairs&, int) asm("__real_" SORT_SYMBOL);
void wrap_sort(Stream, SortablePairs&, int) asm("__wrap_" SORT_SYMBOL);

void wrap_multiply(Multiplier* multiplier, Stream stream, const Product& product) {
  begin_kernel();
  real_multiply(multiplier, stream, product);
  end_kernel();
}

void wrap_sort(Stream stream, SortablePairs& pairs, int key_bits) {
  begin_kernel();
  real_sort(stream, pairs, key_bits);
  end_kernel();
}

}  // namespace sparsedist::doubles
