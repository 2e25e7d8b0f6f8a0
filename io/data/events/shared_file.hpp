#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "io/data/array.hpp"
#include "io/data/convert/crew.hpp"
#include "io/files/raw_file.hpp"

namespace sparsedist {

using Words = Array<std::uint64_t>;
using WordSpan = std::span<const std::uint64_t>;

/// Some words of a SharedFile.
struct Slice {
  std::uint64_t run = 0;
  std::uint64_t begin = 0;  ///< within the run
  std::uint64_t size = 0;
  std::uint64_t sum = 0;  ///< of the words; it shows a page that was lost or is stale
};

std::uint64_t sum_of(WordSpan words);

/// A scratch file that a crew writes in rounds, and that every member then reads. In a round each
/// member adds a run of words, on pages of its own.
class SharedFile {
 public:
  /// Collective.
  SharedFile(Crew& crew, std::filesystem::path path);

  std::uint64_t runs() const { return starts_.size(); }
  /// The number that this member's next run will have.
  std::uint64_t next_run(const Crew& crew) const { return runs() + crew.rank(); }
  /// Collective.
  void append(Crew& crew, WordSpan run);
  /// Collective. Only then can it be read, by any thread.
  void finish(Crew& crew);

  /// Adds the slice to `words`.
  void read(const Slice& slice, Words& words) const;
  /// For words that are checked in another way.
  void read(std::uint64_t run, std::uint64_t begin, std::span<std::uint64_t> words) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::optional<RawFile> file_;
  std::vector<std::int64_t> starts_;  ///< of the runs, in bytes
  std::int64_t end_ = 0;
};

/// Collective. Creates an empty file that all members can open.
void create_for_all(Crew& crew, const std::filesystem::path& path);

}  // namespace sparsedist
