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
    remove_drafts();
    had_model_ = exists(model());
    had_run_ = had_model_ || exists(best()) || (exists(results()) && !is_false_start(results()));
  }
  broadcast(world, had_model_);
  broadcast(world, had_run_);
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

void RunFolder::remove_drafts() const {
  for (const auto& file : {model(), best(), results(), trace()}) sparsedist::remove_drafts(file);
}

}  // namespace sparsedist
