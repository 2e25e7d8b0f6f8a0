#pragma once

#include "tests/lib/support/experiment.hpp"

namespace sparsedist::testing {

/// The bag columns of small_log's samples.
namespace log_columns {
enum {
  user,
  item,
  seen,
  kind,
  kinds,
  seen_counts,
  times,
  kind_counts,
  targets,
  excluded,
  relevant,
  count
};
}

/// A model over 19 samples of a log. Each has a user, an age, and a history of 0 to 6 events. There
/// are 13 items, each with a price and 0 to 2 kinds, whose table is narrower than the others.
Experiment small_log(ModelType type);

}  // namespace sparsedist::testing
