#pragma once

#include "apps/run/session.hpp"

namespace sparsedist {

/// Builds the job's model, trains it for `warmup` steps, and times `steps` more. Collective.
/// Returns this rank's measurements, of the timed steps alone but for the peak memory.
Record timed_run(Session& session, Job job, const Data& data, int warmup, int steps);

}  // namespace sparsedist
