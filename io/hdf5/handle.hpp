#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace sparsedist::h5 {

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  explicit Handle(std::int64_t id = -1) : id_(id) {}
  ~Handle();
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }

  operator std::int64_t() const { return id_; }
  std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_;
};

/// What a message must say about an object.
struct Origin {
  std::string file;
  std::string path;
  bool is_input = false;
};

/// The library's version, as "1.10.8".
std::string library_version();

}  // namespace sparsedist::h5
