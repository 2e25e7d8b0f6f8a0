#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "io/data/read/source.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

/// Reads a file of any content with a job that has a column of each kind. Returns whether it was
/// accepted, and throws if the reader gave ragged samples or failed by anything but a refusal.
inline bool read_arbitrary_file(const std::string& path, DataFormat format) {
  const Recipe recipe({.format = format,
                       .max_bad_rows = 5,
                       .label = {"y"},
                       .weight = "w",
                       .dense = {{"x"}},
                       .features = {{"a", "tags", IdKind::hash, "|"},
                                    {"b", "id", IdKind::index, "", 100},
                                    {"c", "id", IdKind::hex}}},
                      true);
  try {
    const auto source = open_source({path}, recipe);
    Piece piece;
    for (int index = 0; index < 4 && !piece.is_last; ++index) {
      Samples samples = recipe.no_samples();
      piece = source->read(index, index > 0 ? std::optional(piece.end) : std::nullopt, samples);
      const auto is_whole = [&](const IdColumn& bags) {
        return bags.offsets.size() == samples.size() + 1 && std::ranges::is_sorted(bags.offsets) &&
               bags.offsets[samples.size()] == bags.ids.size();
      };
      if (samples.dense[0].size() != samples.size() || samples.weights.size() != samples.size() ||
          !std::ranges::all_of(samples.features, is_whole)) {
        throw std::logic_error("the samples are ragged");
      }
      if (piece.fatal || piece.bad_rows > recipe.spec.max_bad_rows) return false;
    }
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace sparsedist
