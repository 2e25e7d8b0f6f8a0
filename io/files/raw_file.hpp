#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace sparsedist {

/// A file read and written by position, which threads may share.
class RawFile {
 public:
  enum class Mode { read, update };

  RawFile(const std::filesystem::path& path, Mode mode);
  ~RawFile();
  RawFile(const RawFile&) = delete;
  RawFile& operator=(const RawFile&) = delete;

  const std::string& name() const { return name_; }

  /// Returns how many bytes it read: fewer than asked only at the file's end.
  std::int64_t read_up_to(std::int64_t position, void* bytes, std::int64_t count) const;
  void read(std::int64_t position, void* bytes, std::int64_t count) const;
  void write(std::int64_t position, const void* bytes, std::int64_t count) const;
  std::int64_t size() const;
  void sync() const;

 private:
  [[noreturn]] void fail(const char* action) const;

  std::string name_;
  Mode mode_;
  int descriptor_;
};

}  // namespace sparsedist
