// Doubles of what the GPU's kernels take from Kokkos and from CUB.

#include "tests/doubles/kernel_runtime.hpp"

#include <algorithm>

#include "lib/kernels/launch.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/runtime.hpp"
#include "lib/kernels/sort.hpp"

namespace sparsedist {

// Both go backwards, so that nothing can rely on an order.

void doubles::launch_range(Stream stream, std::int64_t begin, std::int64_t end,
                           std::function<void(std::int64_t)> body) {
  if (end - begin >= std::int64_t{1} << 31) violate("Kokkos's stride overflows on so long a range");
  launch(native(stream), [=, body = std::move(body)] {
#ifdef __SANITIZE_THREAD__
    constexpr int threads = 3;
#else
    constexpr int threads = 1;
#endif
    run_on_lane_threads(threads, [&](int thread) {
      for (std::int64_t i = end - 1 - thread; i >= begin; i -= threads) body(i);
    });
  });
}

void doubles::launch_rows(Stream stream, const char* name, std::int64_t rows, int shared_bytes,
                          std::function<void(const Lanes&, std::int64_t)> body) {
  if (shared_bytes > most_shared_bytes) violate("a row asks for too much shared memory");
  team_kernels.insert(name);
  launch(native(stream), [=, lanes = lane_count(), body = std::move(body)] {
    struct alignas(32) Line {
      std::uint64_t not_numbers[4] = {~0ULL, ~0ULL, ~0ULL, ~0ULL};
    };
    std::vector<Line> shared(divide_up<std::size_t>(shared_bytes, sizeof(Line)));
    run_on_lane_threads(lanes, [&](int thread) {
      nvcuda::wmma::lanes = lanes;
      for (std::int64_t r = rows; r-- > 0;) {
        // A lane changes threads from row to row, so that the sanitizer sees races between rows.
        nvcuda::wmma::lane = static_cast<int>((thread + r) % lanes);
        const Lanes own(nvcuda::wmma::lane, lanes, reinterpret_cast<std::byte*>(shared.data()));
        body(own, r);
        if (shared_bytes > 0) own.sync();
      }
    });
  });
}

// Each of these counts as the kernels that CUB launches for it.

void sort_pairs(Stream stream, SortablePairs& pairs, int key_bits) {
  if (pairs.items.size() == 0 || key_bits == 0) return;
  const auto digits = [mask = (std::uint64_t{1} << key_bits) - 1](Pair pair) {
    return pair.key() & mask;
  };
  doubles::launch(
      native(stream),
      [=, items = pairs.items.span()] { std::ranges::stable_sort(items, {}, digits); },
      2 + divide_up(key_bits, 8));
}

void find_runs(Stream stream, const Pair* sorted, std::int64_t count, KeyRuns& runs) {
  runs.starts.reset(count);
  const auto select = [=, starts = runs.starts.data(), found = runs.count.data()] {
    *found = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      if (starts_run(sorted, i)) starts[(*found)++] = i;
    }
  };
  doubles::launch(native(stream), select, 2);
}

void scan_in_place(Stream stream, std::uint64_t* values, std::int64_t count, ScanWorkspace&) {
  const auto scan = [=] {
    std::uint64_t sum = 0;
    for (std::uint64_t& value : std::span(values, count)) sum += std::exchange(value, sum);
  };
  doubles::launch(native(stream), scan, 2);
}

KernelRuntime::KernelRuntime(int) {}
KernelRuntime::~KernelRuntime() {}

std::vector<std::pair<std::string, std::string>> kernel_library_versions() {
  return {matmul_library_version()};
}

}  // namespace sparsedist
