#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "io/files/raw_file.hpp"

namespace sparsedist {

/// The bytes of a file, decompressed if it is gzip, zstd, bzip2, xz or a zip of one file; or of a
/// zip file's member.
class ByteStream {
 public:
  /// Gives up to `count` more bytes of a compressed file, and 0 at its end.
  using Decoder = std::function<std::int64_t(char* bytes, std::int64_t count)>;

  explicit ByteStream(const std::string& path);
  ByteStream(const std::string& zip_path, const std::string& member);

  /// A text file as UTF-8. A byte-order mark outranks `encoding`, which is iconv's name or empty.
  static std::unique_ptr<ByteStream> of_text(const std::string& path, std::string encoding);

  const std::string& name() const { return name_; }
  bool is_compressed() const { return decoder_ != nullptr; }

  /// Returns how many bytes it read: fewer than asked only at the end. In a compressed stream,
  /// `position` must not lie before the end of the last read.
  std::int64_t read(std::int64_t position, void* bytes, std::int64_t count);

 private:
  void open_member(const std::string& zip_path, const std::string& member);
  std::int64_t decompress(void* bytes, std::int64_t count);

  std::string name_;
  RawFile file_;
  Decoder decoder_;
  std::int64_t decompressed_ = 0;
  bool at_end_ = false;
};

}  // namespace sparsedist
