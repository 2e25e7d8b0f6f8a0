#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace sparsedist {

/// A text file being written, whose every failure throws with the system's reason.
class TextFile {
 public:
  enum class Mode { replace, append };
  explicit TextFile(std::filesystem::path path, Mode mode = Mode::replace);

  void write(std::string_view text);
  void flush();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace sparsedist
