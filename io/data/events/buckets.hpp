#pragma once

#include <vector>

#include "io/data/events/log_row.hpp"

namespace sparsedist {

/// Sorts more rows than memory holds. In rounds, every member deals some rows into buckets on the
/// disk; then each takes whole buckets, one at a time. A member holds one round's rows, or a
/// bucket.
class Buckets {
 public:
  /// Collective. `count` is a multiple of the crew's size.
  Buckets(Crew& crew, const std::filesystem::path& path, std::int64_t count);

  std::int64_t count() const { return count_; }
  LogRowWriter add(std::int64_t bucket, const LogRowHead& head);
  /// Collective.
  void end_round();
  /// Collective.
  void finish();

  /// In no particular order. They are valid until the next call.
  std::span<LogRow> load(std::int64_t bucket);
  /// Gives back the memory of the last bucket.
  void unload();

 private:
  struct Dealt {
    std::int64_t bucket, begin;
  };

  Crew& crew_;
  SharedFile file_;  ///< a run has each bucket's begin, size and sum, and then their rows
  std::int64_t count_;
  Words words_;
  std::vector<Dealt> dealt_;
  std::vector<LogRow> rows_;
};

}  // namespace sparsedist
