#pragma once

#include <algorithm>
#include <deque>

#include "mpi/transport.hpp"

namespace sparsedist {

/// A transport's operations, reused with their buffers. `Operation` has a member `bool in_use`.
template <class Operation>
class OperationPool {
 public:
  Request acquire() {
    const auto index = std::ranges::find(operations_, false, &Operation::in_use) - begin();
    if (index == std::ssize(operations_)) operations_.emplace_back();
    operations_[index].in_use = true;
    return Request{index};
  }

  Operation& operator[](Request request) { return operations_[static_cast<std::size_t>(request)]; }
  auto begin() { return operations_.begin(); }
  auto end() { return operations_.end(); }

 private:
  std::deque<Operation> operations_;
};

}  // namespace sparsedist
