#pragma once

#include <algorithm>
#include <atomic>
#include <deque>

#include "mpi/transport.hpp"

namespace sparsedist {

/// Of all pools. While there are any, MPI may read or write their blocks at any time.
inline std::atomic<int> unfinished_operations = 0;

/// A transport's operations, reused with their buffers. `Operation` has a member `bool in_use`.
template <class Operation>
class OperationPool {
 public:
  explicit OperationPool(std::size_t size = 0) : operations_(size) {}

  Request acquire() {
    return acquire([](const Operation&) { return true; });
  }

  /// The first free one that fits, or else a new one.
  Request acquire(const auto& fits) {
    const auto will_do = [&](const Operation& one) { return !one.in_use && fits(one); };
    const auto index = std::ranges::find_if(operations_, will_do) - begin();
    if (index == std::ssize(operations_)) operations_.emplace_back();
    operations_[index].in_use = true;
    ++unfinished_operations;
    return Request{index};
  }

  void release(Request request) {
    (*this)[request].in_use = false;
    --unfinished_operations;
  }

  Operation& operator[](Request request) { return operations_[static_cast<std::size_t>(request)]; }
  auto begin() { return operations_.begin(); }
  auto end() { return operations_.end(); }

 private:
  std::deque<Operation> operations_;
};

}  // namespace sparsedist
