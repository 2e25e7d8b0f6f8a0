#pragma once

#include <filesystem>

namespace sparsedist {

/// Makes a file of any format whole or absent: write to `draft()`, close it, then `commit()`.
/// One rank owns it, and tells the draft's path to any others that write.
class WholeFile {
 public:
  /// Picks a name beside `target` that no other process will. Creates nothing.
  explicit WholeFile(std::filesystem::path target);
  /// Removes a draft that was not committed.
  ~WholeFile();
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;

  const std::filesystem::path& draft() const { return draft_; }
  /// Syncs the draft, renames it to the target, and syncs the folder.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
};

/// Creates a folder and those above it, if need be. An empty path is the current folder.
void create_folder(const std::filesystem::path& folder);

/// Brings what this host has written to a file or folder to the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Removes the drafts of `target` that killed processes left. Nobody may be writing one.
void remove_drafts(const std::filesystem::path& target);

}  // namespace sparsedist
