#pragma once

// Where the rows of cached tables live. Both kinds start as zeros.

#include <atomic>
#include <exception>
#include <filesystem>
#include <functional>
#include <thread>
#include <vector>

#include "lib/spec/state_array.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {

/// Pinned, so that a GPU's kernels reach it too.
class HostBacking final : public Backing {
 public:
  explicit HostBacking(std::int64_t bytes);

  std::byte* data() { return memory_.data(); }
  void read(const Runs& runs, void* values) override;
  void write(const Runs& runs, const void* values) override;

 private:
  PinnedBuffer<std::byte> memory_;
};

/// A file with no name, so that nothing is left however the process ends. It is not mapped: its
/// pages then belong to the system's cache, which a limit on memory can always reclaim.
class DiskBacking final : public Backing {
 public:
  /// Reserves all its space, so that the disk cannot fill later.
  DiskBacking(std::filesystem::path folder, std::int64_t bytes);
  ~DiskBacking() override;
  DiskBacking(const DiskBacking&) = delete;
  DiskBacking& operator=(const DiskBacking&) = delete;

  void read(const Runs& runs, void* values) override;
  void write(const Runs& runs, const void* values) override;

  /// Lets the disk fetch many records side by side.
  void expect(std::int64_t offset, std::int64_t bytes) const;
  void read(std::int64_t offset, std::int64_t bytes, std::byte* to) const;
  void write(std::int64_t offset, std::int64_t bytes, const std::byte* from) const;

 private:
  /// Calls use(its first run, its runs) for pieces that `window_` has been filled with.
  void for_each_window(const Runs& runs, const std::function<void(std::int64_t, const Runs&)>& use);

  std::filesystem::path folder_;
  int descriptor_ = -1;
  std::vector<std::byte> window_;
};

/// A thread that does one errand whenever it is sent, while the sender polls.
class Porter {
 public:
  explicit Porter(std::function<void()> errand);
  ~Porter();

  void send();
  /// Throws what the errand did.
  bool is_back();

 private:
  enum class State { idle, busy, dismissed };

  std::atomic<State> state_ = State::idle;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace sparsedist
