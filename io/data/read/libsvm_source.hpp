#pragma once

// libsvm's "LABEL [qid:N] INDEX:VALUE ... [# comment]", and libffm's FIELD:INDEX:VALUE.

#include <string>
#include <vector>

#include "io/data/data_spec.hpp"

namespace sparsedist {

/// The columns of a job that lists no tables: the libffm fields at the top of its first training
/// file, or else `features`.
std::vector<std::string> preset_libsvm_columns(const DataSpec& spec);

}  // namespace sparsedist
