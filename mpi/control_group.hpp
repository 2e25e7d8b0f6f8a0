#pragma once

#include <cstdint>
#include <filesystem>

namespace sparsedist {

/// The least memory limit of this process's control group and those above it, as Slurm and
/// containers set them. `root` is where /proc and /sys lie.
std::uint64_t memory_limit(const std::filesystem::path& root = "/");

/// The node's memory, or that limit if it is less.
std::uint64_t host_memory_bytes();

/// What `ulimit` leaves this one process.
std::uint64_t process_memory_limit();

}  // namespace sparsedist
