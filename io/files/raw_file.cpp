#include "io/files/raw_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "mpi/error.hpp"

namespace sparsedist {

RawFile::RawFile(const std::filesystem::path& path, Mode mode) : name_(path), mode_(mode) {
  descriptor_ = open(path.c_str(), (mode == Mode::read ? O_RDONLY : O_RDWR) | O_CLOEXEC);
  if (descriptor_ < 0) fail("open");
}

RawFile::~RawFile() { close(descriptor_); }

void RawFile::fail(const char* action) const {
  const auto message = fmt::format("{}: cannot {} the file: {}", name_, action, strerror(errno));
  if (mode_ == Mode::read) throw InputError("{}", message);
  throw Error("{}", message);
}

std::int64_t RawFile::read_up_to(std::int64_t position, void* bytes, std::int64_t count) const {
  std::int64_t done = 0;
  while (done < count) {
    const auto got =
        pread(descriptor_, static_cast<char*>(bytes) + done, count - done, position + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail("read");
    if (got > 0) done += got;
  }
  return done;
}

void RawFile::read(std::int64_t position, void* bytes, std::int64_t count) const {
  if (read_up_to(position, bytes, count) < count) throw InputError("{}: it is truncated", name_);
}

void RawFile::write(std::int64_t position, const void* bytes, std::int64_t count) const {
  for (std::int64_t done = 0; done < count;) {
    const auto put =
        pwrite(descriptor_, static_cast<const char*>(bytes) + done, count - done, position + done);
    if (put < 0 && errno != EINTR) fail("write");
    if (put > 0) done += put;
  }
}

std::int64_t RawFile::size() const { return lseek(descriptor_, 0, SEEK_END); }

void RawFile::sync() const {
  if (fsync(descriptor_) != 0) fail("write");
}

}  // namespace sparsedist
