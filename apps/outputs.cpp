#include "apps/outputs.hpp"

#include <unistd.h>

#include <random>

#include "io/files/whole_file.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {

std::filesystem::path default_run_folder(const std::filesystem::path& job) {
  return "runs" / job.stem();
}

std::filesystem::path cache_of_run(const std::filesystem::path& folder,
                                   const std::filesystem::path& otherwise) {
  const auto cache = folder / "cache";
  return access(cache.c_str(), W_OK) == 0 ? cache : otherwise;
}

void prepare_output(const std::filesystem::path& out, std::span<const std::string> inputs) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(out, input, error)) {
      throw InputError("--out {} would replace the input {}", out.string(), input);
    }
  }
  if (is_directory(out, error)) throw InputError("--out {} is a folder", out.string());
  create_folder(out.parent_path());
}

ScratchFolder::ScratchFolder(World& world, const std::filesystem::path& beside)
    : world_(world),
      path_(fmt::format("{}.cache-{:08x}", beside.string(), std::random_device()())) {
  broadcast(world, path_);
  world.on_failure([this](Status, const std::string&) { remove(); });
}

ScratchFolder::~ScratchFolder() {
  world_.on_failure(nullptr);
  if (world_.is_root()) remove();
}

void ScratchFolder::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace sparsedist
