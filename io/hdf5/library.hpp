#pragma once

// What the files of this folder share. No other code includes HDF5's header.

#include <hdf5.h>

#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "io/hdf5/handle.hpp"
#include "io/hdf5/type.hpp"

namespace sparsedist::h5 {

/// Hold it around every call into HDF5.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_library();

[[noreturn]] void refuse(const Origin& origin, std::string_view message);
/// Throws "FILE: cannot ACTION PATH: CAUSE", with the cause from HDF5's error stack.
[[noreturn]] void fail(const Origin& origin, std::string_view action);

template <class Result>
Result check(Result result, const Origin& origin, std::string_view action) {
  if (result < 0) fail(origin, action);
  return result;
}

/// Strings are UTF-8, of variable length.
Handle memory_type(Type type);
Type classify(hid_t stored_type);

/// Reads strings of fixed or variable length through `read(memory type, buffer)`.
std::vector<std::string> read_text(hid_t stored_type, std::size_t count,
                                   const std::function<void(hid_t, void*)>& read);

}  // namespace sparsedist::h5
