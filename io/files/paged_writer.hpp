#pragma once

// Several hosts may write one file only if no two touch the same page: an NFS client sends whole
// pages, and would overwrite another's bytes with its own stale ones.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "io/files/raw_file.hpp"

namespace sparsedist {

/// The largest page of any processor that Linux clusters have.
inline constexpr std::int64_t page_bytes = 1 << 16;

/// Writes the pages that it is given whole, and keeps the rest for one writer to finish.
class PagedWriter {
 public:
  /// By position. Each lies within one page.
  using Scraps = std::map<std::int64_t, std::vector<std::byte>>;

  /// The file must exist, perhaps through another host.
  explicit PagedWriter(const std::filesystem::path& path);

  void write(std::int64_t position, std::span<const std::byte> bytes);

  /// Syncs, and gives up what is unwritten.
  Scraps take_scraps();
  /// Writes the scraps too, and syncs. Only one of a file's writers may.
  void finish();

 private:
  void put(std::int64_t position, std::span<const std::byte> bytes);
  void keep(std::int64_t position, std::span<const std::byte> bytes);

  RawFile file_;
  Scraps scraps_;
  std::int64_t unsynced_bytes_ = 0;
};

}  // namespace sparsedist
