#pragma once

#include <span>
#include <vector>

#include "io/data/load/reading_team.hpp"
#include "lib/batch/batch.hpp"

namespace sparsedist {

/// Copies pieces of windows into a batch. Threads share the pieces and not the features, of which
/// one may hold half the ids.
class BatchAssembly {
 public:
  explicit BatchAssembly(const DataFiles& files) : files_(files) {}

  void fill(Batch& batch, std::span<const WindowPiece> pieces, ReadingTeam& team);

 private:
  void lay_out(Batch& batch, std::span<const WindowPiece> pieces);
  void copy(Batch& batch, const WindowPiece& piece, std::size_t index) const;

  const DataFiles& files_;
  std::vector<std::int64_t> first_samples_;  ///< of each piece
  std::vector<std::int64_t> first_ids_;      ///< [pieces, features]
};

}  // namespace sparsedist
