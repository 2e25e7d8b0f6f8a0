#include "io/files/whole_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

namespace fs = std::filesystem;

std::string draft_prefix(const fs::path& target) { return target.filename().string() + ".draft-"; }

fs::path folder_of(const fs::path& file) { return fs::absolute(file).parent_path(); }

}  // namespace

WholeFile::WholeFile(fs::path target) : target_(std::move(target)), draft_(target_) {
  draft_.replace_filename(fmt::format("{}{:08x}", draft_prefix(target_), std::random_device()()));
}

WholeFile::~WholeFile() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void WholeFile::commit() {
  sync_to_disk(draft_);
  std::error_code error;
  fs::rename(draft_, target_, error);
  if (error) throw Error("{}: cannot write the file: {}", target_.string(), error.message());
  sync_to_disk(folder_of(target_));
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

void remove_drafts(const fs::path& target) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_of(target), ignored)) {
    if (entry.path().filename().string().starts_with(draft_prefix(target))) {
      fs::remove(entry.path(), ignored);
    }
  }
}

}  // namespace sparsedist
