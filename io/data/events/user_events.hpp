#pragma once

#include <functional>

#include "io/data/events/buckets.hpp"
#include "io/data/events/log_layout.hpp"
#include "io/data/load/sample_set.hpp"

namespace sparsedist {

/// Converted rows that belong to a log.
struct EventSource {
  const SampleSet& set;
  const Recipe& recipe;
  std::int64_t first_row;  ///< of its files, within the log
  bool is_held, is_of_train;
  bool has_texts;
};

/// A log, sorted by user through the disk. Memory grows only with the events of one user.
class UserEvents {
 public:
  /// Collective. It refers to the crew and the spec.
  UserEvents(Crew& crew, const DataSpec& spec, const LogLayout& layout,
             std::span<const EventSource> sources, const std::filesystem::path& path,
             std::int64_t sort_bytes);

  std::int64_t buckets() const { return buckets_.count(); }

  /// Collective. Each user's rows go to one member, oldest first. All members call `end_round`
  /// together, after each bucket.
  void for_each_user(const std::function<void(std::span<const LogRow>)>& use,
                     const std::function<void()>& end_round = {});

 private:
  void hold_out_last(std::span<LogRow> rows) const;

  Crew& crew_;
  const DataSpec& spec_;
  Buckets buckets_;
};

}  // namespace sparsedist
