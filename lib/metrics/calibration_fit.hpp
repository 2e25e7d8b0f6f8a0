#pragma once

#include <span>

#include "lib/metrics/evaluation.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

/// The line over logits that straightens a calibration curve of so many samples; few samples leave
/// its slope near 1. It keeps the mean prediction, since a holdout's own level may be a passing
/// one.
Calibration fit_calibration(std::span<const CurvePoint> curve, double samples);

}  // namespace sparsedist
