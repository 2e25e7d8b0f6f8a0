#pragma once

#include "io/data/load/loader.hpp"

namespace sparsedist {

/// If the reader's samples name slices of a log, one that gives them their histories and lists.
/// That happens batch by batch, so that a shuffle's windows hold as many samples as without them.
std::unique_ptr<BatchReader> with_histories(std::unique_ptr<BatchReader> reader, bool is_training);

}  // namespace sparsedist
