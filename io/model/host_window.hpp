#pragma once

// Between a StateArray's parts, wherever they lie, and packed rows on the host.

#include <functional>

#include "io/hdf5/shape.hpp"
#include "lib/spec/state_array.hpp"
#include "mpi/buffer.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

h5::Type stored_type(StateType type);

/// Some rows of a part, as numbered in the whole array.
struct DeviceRows {
  DeviceRows(const StateArray& array, const StateArray::Part& part, const h5::Slab& slab);

  std::int64_t bytes() const { return count * row_bytes; }
  bool are_packed() const { return row_bytes == stride_bytes; }
  bool are_at_hand() const { return device_is_host() && !backing && are_packed(); }

  std::int64_t count;
  std::int64_t row_bytes;
  std::int64_t stride_bytes;
  std::byte* data;
  Backing* backing;  ///< in its place
  Backing::Runs runs;
};

/// Cuts a part into slabs of a mebibyte or so.
std::vector<h5::Slab> pieces_of(const StateArray& array, const StateArray::Part& part);

/// Gives the host some rows, packed: in place if it can, otherwise through a buffer.
class HostWindow {
 public:
  explicit HostWindow(World& world) : world_(world) {}

  /// Valid until the next call.
  std::span<const std::byte> read(const DeviceRows& rows);
  void write(const DeviceRows& rows, const std::function<void(std::byte*)>& fill);

 private:
  enum class To { host, device };
  void copy(const DeviceRows& rows, To where);

  World& world_;
  OwnedStream stream_;
  PinnedBuffer<std::byte> buffer_;
};

}  // namespace sparsedist
