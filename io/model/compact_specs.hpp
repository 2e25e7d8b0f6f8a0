#pragma once

#include <span>

#include "io/model/model_file.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist {

/// Makes a traced model's tables those of a compact file, which stays open while they live.
void make_compact(std::span<TableSpec> tables, const ModelFile& file);

/// The row of an id among a compact table's stored ones, if it was kept.
std::optional<std::int64_t> find_kept(const h5::Dataset& ids, const Partitions& partitions,
                                      std::uint64_t id);

}  // namespace sparsedist
