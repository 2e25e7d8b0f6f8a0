#pragma once

#include "io/data/events/buckets.hpp"
#include "io/data/events/log_layout.hpp"
#include "io/data/load/sample_set.hpp"

namespace sparsedist {

/// Takes samples in any order, and packs them in the order of their rows, as conversion would.
class SampleFile {
 public:
  /// Collective. The rows are below `rows`. It refers to the crew and the layout.
  SampleFile(Crew& crew, const LogLayout& layout, std::filesystem::path path, std::int64_t rows,
             std::int64_t buckets);

  LogRowWriter add(const LogRowHead& head);
  /// Collective.
  void end_round() { buckets_.end_round(); }
  /// Collective.
  std::shared_ptr<const SampleSet> pack(bool is_weighted, std::shared_ptr<const HistoryLog> log);

 private:
  void unpack(std::span<LogRow> rows, Samples& samples) const;

  Crew& crew_;
  const LogLayout& layout_;
  std::filesystem::path path_;
  std::int64_t rows_per_bucket_;
  Buckets buckets_;
};

}  // namespace sparsedist
