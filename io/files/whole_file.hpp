#pragma once

#include <filesystem>

namespace sparsedist {

/// Makes a file of any format whole or absent: write to `draft()`, close it, then `commit()`.
/// One rank owns it, and tells the draft's path to any others that write.
class WholeFile {
 public:
  /// Creates an empty draft beside `target`. A lock on it tells others that its owner lives.
  explicit WholeFile(std::filesystem::path target);
  /// Removes a draft that was not committed.
  ~WholeFile();
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;

  const std::filesystem::path& draft() const { return draft_; }
  /// A name for a folder that is removed whenever the draft is.
  std::filesystem::path scratch_folder() const;
  /// Syncs the draft, renames it to the target, and syncs the folder.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
  int lock_ = -1;
};

/// Removes the drafts that killed processes left in a folder.
void remove_dead_drafts(const std::filesystem::path& folder);
/// For a process that is about to end without running its destructors. Any thread may call it.
void remove_own_drafts();

/// Gives a file a second name, in place of any file that had it.
void link_whole(const std::filesystem::path& file, const std::filesystem::path& name);

/// Creates a folder and those above it, if need be. An empty path is the current folder.
void create_folder(const std::filesystem::path& folder);

/// Brings what this host has written to a file or folder to the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Lets this host see a file that another has just made: NFS remembers a folder until it is opened.
void refresh_folders_above(const std::filesystem::path& path);

}  // namespace sparsedist
