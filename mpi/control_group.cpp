#include "mpi/control_group.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace sparsedist {

std::uint64_t memory_limit(const std::filesystem::path& root) {
  std::uint64_t least = UINT64_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    const bool is_version_2 = controllers.empty();
    if (!is_version_2 && controllers != "memory") continue;
    std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
    for (const auto& part : std::filesystem::path(group)) {
      folder /= part.relative_path();
      std::ifstream file(folder / (is_version_2 ? "memory.max" : "memory.limit_in_bytes"));
      if (std::uint64_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

std::uint64_t process_memory_limit() {
  rlimit data{}, addresses{};
  getrlimit(RLIMIT_DATA, &data);
  getrlimit(RLIMIT_AS, &addresses);
  return std::min(data.rlim_cur, addresses.rlim_cur);
}

std::uint64_t host_memory_bytes() {
  return std::min<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), memory_limit());
}

}  // namespace sparsedist
