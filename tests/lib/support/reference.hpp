#pragma once

#include <map>
#include <optional>

#include "tests/lib/support/experiment.hpp"
#include "tests/lib/support/tape.hpp"

namespace sparsedist::testing {

/// The weights that one batch read, as variables on the tape: by array, then by element.
using Variables = std::map<std::string, std::map<std::int64_t, Real>>;

/// How often one batch read each id: by table, then by id.
using IdCounts = std::map<std::string, std::map<std::int64_t, int>>;

/// The row that an id reads, which differs from the id in a pruned table.
std::int64_t physical_row(const TableSpec& table, const Snapshot& state, std::int64_t id);
/// What follows the `step`-th update of a pruned table. True if rows could change hands.
bool prune_after(const Experiment& experiment, const TableSpec& table, std::int64_t step,
                 const std::map<std::int64_t, int>& counts, Snapshot& state);

/// A batch's mean loss, straight from the formulas, one sample at a time, on one rank.
/// Lookups that can run ahead read `early_tables`; everything else reads `current`.
/// Batch norms move their running means in `statistics`.
Real reference_loss(const Experiment& experiment, std::int64_t step, const Snapshot& current,
                    const Snapshot& early_tables, Variables& variables, IdCounts* counts = nullptr,
                    Snapshot* statistics = nullptr);

/// Trains in float64. It shares no arithmetic with the library but the random numbers.
class Reference {
 public:
  Reference(const Experiment& experiment, const Snapshot& initial)
      : experiment_(experiment), state_(initial) {}

  Outcome train();

 private:
  using Gradients = std::map<std::string, std::map<std::int64_t, double>>;

  double rate(const OptimizerSpec& optimizer, std::int64_t step) const;
  void clip(Gradients& gradients) const;
  void update(const std::string& path, const std::map<std::int64_t, double>& gradient,
              std::int64_t step);

  const Experiment& experiment_;
  Snapshot state_;
};

}  // namespace sparsedist::testing
