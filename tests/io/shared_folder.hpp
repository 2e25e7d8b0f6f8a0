#pragma once

#include <filesystem>
#include <random>
#include <string>

#include "mpi/collectives.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {

/// An empty folder that all ranks share for the length of a test. Collective.
class SharedFolder {
 public:
  SharedFolder() {
    const auto name = fmt::format("sparsedist-test-{:08x}", std::random_device()());
    path_ = std::filesystem::temp_directory_path() / name;
    if (test_world().is_root()) std::filesystem::create_directory(path_);
    broadcast(test_world(), path_);
  }
  ~SharedFolder() {
    test_world().barrier();
    if (test_world().is_root()) std::filesystem::remove_all(path_);
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

/// The message of the `Thrown` that `action` throws.
template <class Thrown = InputError, class Action>
std::string message_of(Action&& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace sparsedist
