#pragma once

// A dataset's checksum is the sum of (2i + 1) * bits[i] modulo 2^64, over its elements in row-major
// order. It changes with any one element, and blocks add up in any order, so it does not depend on
// the layout that writes or reads it.

#include <cstdint>
#include <span>
#include <string>

#include "io/hdf5/file.hpp"

namespace sparsedist {

/// Of `count` elements, the first of which is element `first` of its dataset.
std::uint64_t checksum(h5::Type type, const void* values, std::int64_t first, std::int64_t count);

/// Of a slab's elements, packed row by row.
std::uint64_t checksum(const h5::Dataset& dataset, const h5::Slab& slab, const void* values);

/// Of the texts' bytes, each text followed by a zero.
std::uint64_t checksum(std::span<const std::string> texts);

void set_checksum(const h5::Dataset& dataset, std::uint64_t sum);
bool has_checksum(const h5::Dataset& dataset);
/// Throws InputError unless the dataset carries this checksum.
void expect_checksum(const h5::Dataset& dataset, std::uint64_t sum);

}  // namespace sparsedist
