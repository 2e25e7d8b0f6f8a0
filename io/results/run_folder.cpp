#include "io/results/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "io/files/whole_file.hpp"
#include "io/results/results.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {

RunFolder::RunFolder(World& world, std::filesystem::path path) : path_(std::move(path)) {
  if (world.is_root()) {
    take(world);
    for (const auto& folder : {path_, cache()}) remove_dead_drafts(folder);
    for (const auto& file : {exists(trial()) ? trial() : model(), last()}) {
      if (exists(file)) checkpoints_.push_back(file);
    }
    had_run_ = !checkpoints_.empty() || exists(best()) || exists(trace()) ||
               (exists(results()) && !is_false_start(results()));
  }
  broadcast(world, checkpoints_);
  broadcast(world, had_run_);
  refresh_folders_above(model());
}

RunFolder::~RunFolder() {
  if (lock_ >= 0) close(lock_);
}

/// The system drops the lock when its holder dies, so a killed job leaves nothing to clean up.
void RunFolder::take(World& world) {
  create_folder(path_);
  lock_ = open((path_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    throw Error("{}: cannot write to this folder: {}", path_.string(), std::strerror(errno));
  }

  // A job that was just killed may take a moment to go.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  int refusal = 0;
  world.wait([&] {
    refusal = flock(lock_, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    return refusal != EWOULDBLOCK || std::chrono::steady_clock::now() > deadline;
  });
  if (refusal == EWOULDBLOCK) {
    throw InputError("{}: another job is using this folder; choose another with --out",
                     path_.string());
  }
  if (refusal) {
    fmt::print(stderr, "warning: {}: cannot lock the folder ({}); give it to one job at a time\n",
               path_.string(), std::strerror(refusal));
  }
}

std::filesystem::path RunFolder::events(int rank) const {
  return path_ / fmt::format("events.{}.jsonl", rank);
}

void RunFolder::remove_run() const {
  // The models first, so that no later run can resume a part of this one.
  remove_all(refit());
  for (const auto& file : {last(), trial(), model(), best(), results(), trace()}) remove(file);
}

bool is_in_use(const std::filesystem::path& folder) {
  const int lock = open((folder / ".lock").c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0) return false;
  const bool is_free = flock(lock, LOCK_SH | LOCK_NB) == 0;
  close(lock);
  return !is_free;
}

std::optional<std::filesystem::path> set_aside(const std::filesystem::path& file) {
  if (!exists(file)) return std::nullopt;
  for (int number = 1;; ++number) {
    auto aside = file;
    aside.replace_extension(fmt::format("{}{}", number, file.extension().string()));
    if (exists(aside)) continue;
    rename(file, aside);
    return aside;
  }
}

}  // namespace sparsedist
