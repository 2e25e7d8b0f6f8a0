#pragma once

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "mpi/collectives.hpp"

namespace sparsedist {

/// Runs `function()` on every rank. Rank 0 gets the return values in rank order; the others get
/// an empty vector.
///
/// If it throws and every rank gets here promptly, all ranks throw the lowest failed rank's error.
/// If the others are held up, as in an exchange with the failed rank, the job ends with that error.
template <class Function>
auto run_on_ranks(World& world, Function&& function) {
  using Result = std::decay_t<std::invoke_result_t<Function>>;
  if constexpr (std::is_void_v<Result>) {
    run_on_ranks(world, [&] { return function(), true; });
  } else {
    std::optional<Result> value;
    std::exception_ptr error;
    try {
      value.emplace(function());
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    world.share_outcome(error);
    return gather(world, std::move(*value));
  }
}

}  // namespace sparsedist
