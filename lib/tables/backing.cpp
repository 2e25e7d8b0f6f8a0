#include "lib/tables/backing.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "lib/spec/byte_sizes.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

void pack_runs(const std::byte* memory, const Backing::Runs& runs, void* values) {
  for (std::int64_t i = 0; i < runs.count; ++i) {
    std::memcpy(static_cast<std::byte*>(values) + i * runs.bytes, memory + i * runs.stride,
                runs.bytes);
  }
}

void unpack_runs(std::byte* memory, const Backing::Runs& runs, const void* values) {
  for (std::int64_t i = 0; i < runs.count; ++i) {
    std::memcpy(memory + i * runs.stride, static_cast<const std::byte*>(values) + i * runs.bytes,
                runs.bytes);
  }
}

std::int64_t extent_of(const Backing::Runs& runs) {
  return (runs.count - 1) * runs.stride + runs.bytes;
}

/// `call` is pread or pwrite. Returns 0, or the error's number.
template <class Byte, class Call>
int transfer_all(const Call& call, int file, Byte* data, std::int64_t bytes, std::int64_t offset) {
  for (std::int64_t done = 0; done < bytes;) {
    const ssize_t count = call(file, data + done, bytes - done, offset + done);
    if (count == 0 || (count < 0 && errno != EINTR)) return count == 0 ? EIO : errno;
    done += std::max<ssize_t>(count, 0);
  }
  return 0;
}

}  // namespace

HostBacking::HostBacking(std::int64_t bytes) : memory_(bytes) {
  std::ranges::fill(memory_.span(), std::byte{});
}

void HostBacking::read(const Runs& runs, void* values) {
  pack_runs(data() + runs.offset, runs, values);
}

void HostBacking::write(const Runs& runs, const void* values) {
  unpack_runs(data() + runs.offset, runs, values);
}

DiskBacking::DiskBacking(std::filesystem::path folder, std::int64_t bytes)
    : folder_(std::move(folder)) {
  std::error_code ignored;  // another rank may be making it, and any other cause shows below
  create_directories(folder_, ignored);
  std::string name = folder_ / ".rows-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  int error = descriptor_ < 0 || unlink(name.c_str()) != 0 ? errno : 0;
  // Asking for too much would fill the disk for everyone before it failed.
  if (error == 0 && std::cmp_greater(bytes, space(folder_, ignored).available)) error = ENOSPC;
  if (error == 0) {
    while ((error = posix_fallocate(descriptor_, 0, bytes)) == EINTR) continue;
  }
  if (error != 0) {
    close(descriptor_);
    throw Error("{}: this rank's tables need {} there: {}; storage.folder can name another place",
                folder_.string(), format_bytes(bytes), std::strerror(error));
  }
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
}

DiskBacking::~DiskBacking() { close(descriptor_); }

void DiskBacking::expect(std::int64_t offset, std::int64_t bytes) const {
  posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
}

void DiskBacking::read(std::int64_t offset, std::int64_t bytes, std::byte* to) const {
  if (const int error = transfer_all(pread, descriptor_, to, bytes, offset))
    throw Error("{}: cannot read a table: {}", folder_.string(), std::strerror(error));
}

void DiskBacking::write(std::int64_t offset, std::int64_t bytes, const std::byte* from) const {
  if (const int error = transfer_all(pwrite, descriptor_, from, bytes, offset))
    throw Error("{}: cannot write a table: {}", folder_.string(), std::strerror(error));
}

void DiskBacking::for_each_window(const Runs& runs,
                                  const std::function<void(std::int64_t, const Runs&)>& use) {
  const std::int64_t most = std::max<std::int64_t>((4 << 20) / runs.stride, 1);
  for (std::int64_t first = 0; first < runs.count; first += most) {
    const Runs piece{runs.offset + first * runs.stride, std::min(most, runs.count - first),
                     runs.bytes, runs.stride};
    window_.resize(extent_of(piece));
    read(piece.offset, extent_of(piece), window_.data());
    use(first, piece);
  }
}

void DiskBacking::read(const Runs& runs, void* values) {
  for_each_window(runs, [&](std::int64_t first, const Runs& piece) {
    pack_runs(window_.data(), piece, static_cast<std::byte*>(values) + first * runs.bytes);
  });
}

void DiskBacking::write(const Runs& runs, const void* values) {
  for_each_window(runs, [&](std::int64_t first, const Runs& piece) {
    unpack_runs(window_.data(), piece, static_cast<const std::byte*>(values) + first * runs.bytes);
    write(piece.offset, extent_of(piece), window_.data());
  });
}

Porter::Porter(std::function<void()> errand)
    : thread_([this, errand = std::move(errand)] {
        while (true) {
          state_.wait(State::idle);
          if (state_ == State::dismissed) return;
          try {
            errand();
          } catch (...) {
            failure_ = std::current_exception();
          }
          State expected = State::busy;
          state_.compare_exchange_strong(expected, State::idle);
        }
      }) {}

Porter::~Porter() {
  state_ = State::dismissed;
  state_.notify_one();
  thread_.join();
}

void Porter::send() {
  state_ = State::busy;
  state_.notify_one();
}

bool Porter::is_back() {
  if (state_ == State::busy) {
    std::this_thread::yield();  // the two may share a core
    return false;
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return true;
}

}  // namespace sparsedist
