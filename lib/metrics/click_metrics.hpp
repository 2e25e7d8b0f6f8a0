#pragma once

#include <cstdint>

namespace sparsedist {

/// Weighted by the samples' weights. A value that is undefined, as with one class only, is NaN.
struct ClickMetrics {
  std::int64_t samples = 0;
  double auc = 0;
  double logloss = 0;  ///< in nats
  double ne = 0;       ///< log loss over that of always predicting the click rate
  double calibration = 0;
};

}  // namespace sparsedist
