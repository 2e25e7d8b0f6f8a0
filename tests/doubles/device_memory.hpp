#pragma once

// The double's device memory. Only kernels may use its addresses, so any other code that touches it
// crashes, as it would on a GPU.

#include <cstddef>

namespace sparsedist::doubles {

/// Its first 256 kB are not a number, so that reading before writing shows. Null past the limit.
void* allocate_device_memory(std::size_t bytes);
bool free_device_memory(void* address);

/// The most that may be allocated at once. It starts as DOUBLE_FREE_BYTES.
std::size_t& device_memory_limit();
std::size_t device_memory_in_use();

/// Where the host can reach the contents, or null if this is not a range of one allocation.
std::byte* device_contents(const void* address, std::size_t bytes);

void set_device_memory_open(bool is_open);

}  // namespace sparsedist::doubles
