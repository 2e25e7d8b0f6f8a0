#include "io/files/whole_file.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <set>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

namespace fs = std::filesystem;

constexpr const char* draft_pattern =
    "*.draft-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]";

std::mutex own_drafts_mutex;
std::set<fs::path> own_drafts;

fs::path folder_of(const fs::path& file) { return fs::absolute(file).parent_path(); }
fs::path scratch_of(fs::path draft) { return draft += ".cache"; }

/// The draft stays while its folder does, so that the next run finds both.
void remove_draft(const fs::path& draft) {
  std::error_code error;
  fs::remove_all(scratch_of(draft), error);
  if (!error) fs::remove(draft, error);
}

bool is_dead(const fs::path& draft, int descriptor) {
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  // This file system has no locks.
  std::error_code error;
  const auto age = fs::file_time_type::clock::now() - fs::last_write_time(draft, error);
  return !error && age > std::chrono::hours(24);
}

}  // namespace

WholeFile::WholeFile(fs::path target) : target_(std::move(target)) {
  const std::scoped_lock guard(own_drafts_mutex);
  for (;; close(lock_)) {
    draft_ = fmt::format("{}.draft-{:08x}", target_.string(), std::random_device()());
    lock_ = open(draft_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (lock_ < 0) {
      throw Error("{}: cannot write the file: {}", target_.string(), std::strerror(errno));
    }
    // Until it is locked, another process may take it for dead. The lock is shared because it
    // outlasts the rename, and HDF5's readers take one too.
    const bool is_taken = flock(lock_, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_taken && access(draft_.c_str(), F_OK) == 0) break;
  }
  own_drafts.insert(draft_);
}

WholeFile::~WholeFile() {
  const std::scoped_lock guard(own_drafts_mutex);
  remove_draft(draft_);
  own_drafts.erase(draft_);
  close(lock_);
}

fs::path WholeFile::scratch_folder() const { return scratch_of(draft_); }

void WholeFile::commit() {
  sync_to_disk(draft_);
  std::error_code error;
  fs::rename(draft_, target_, error);
  if (error) throw Error("{}: cannot write the file: {}", target_.string(), error.message());
  sync_to_disk(folder_of(target_));
}

void remove_dead_drafts(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (fnmatch(draft_pattern, path.filename().c_str(), 0) != 0) continue;
    const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) continue;
    if (is_dead(path, descriptor)) remove_draft(path);
    close(descriptor);
  }
}

void remove_own_drafts() {
  const std::scoped_lock guard(own_drafts_mutex);
  for (const fs::path& draft : own_drafts) remove_draft(draft);
}

void link_whole(const fs::path& file, const fs::path& name) {
  WholeFile whole(name);
  fs::remove(whole.draft());
  std::error_code has_no_links;
  fs::create_hard_link(file, whole.draft(), has_no_links);
  if (has_no_links) fs::copy_file(file, whole.draft());
  whole.commit();
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throw Error("{}: cannot create the folder: {}", folder.string(), error.message());
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems cannot sync a folder, and say so with EINVAL.
  const int error = descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  if (error) throw Error("{}: cannot write to the disk: {}", path.string(), std::strerror(error));
}

void refresh_folders_above(const fs::path& path) {
  fs::path folder;
  for (const fs::path& part : folder_of(path)) {
    const int descriptor = open((folder /= part).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) close(descriptor);
  }
}

}  // namespace sparsedist
