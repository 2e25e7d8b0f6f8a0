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
  Request acquire() {
    const auto index = std::ranges::find(operations_, false, &Operation::in_use) - begin();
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
