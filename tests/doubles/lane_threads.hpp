#pragma once

// The lanes of a warp as host threads, which meet only where a GPU's must.

#include <functional>
#include <span>

namespace sparsedist::doubles {

/// How many lanes every team kernel gets: a power of two up to 32. It starts as DOUBLE_LANES (4).
int& lane_count();

/// Calls work(thread) for each of `threads` at once.
void run_on_lane_threads(int threads, const std::function<void(int thread)>& work);

enum class Meeting { sum, once, sync, end };

/// Within `work`: waits for all lanes, which must have come for the same purpose. Returns what each
/// brought, valid until its next meeting.
std::span<const float> meet(Meeting purpose, int lane, float value = 0);

}  // namespace sparsedist::doubles
