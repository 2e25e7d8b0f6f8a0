#pragma once

// Every kind of file that the program writes; see docs/formats.md. Adding a path needs no new
// version. A change that an older program would misread does, and a new folder in tests/stored.

#include <array>
#include <string_view>

#include "mpi/error.hpp"

namespace sparsedist {

struct FileFormat {
  /// Refuses a file that a later program wrote. `place` names it.
  void expect_version(std::string_view place, int found) const {
    if (found >= 1 && found <= version) return;
    throw InputError("{}: its format_version is {}, and this program reads 1 up to {}{}", place,
                     found, version, found < 1 ? "" : "; use a newer sparsedist");
  }

  std::string_view name;
  int version;  ///< the one that is written
};

inline constexpr FileFormat data_format{"sparsedist-data", 1};
inline constexpr FileFormat results_format{"sparsedist-results", 1};
inline constexpr FileFormat model_format{"sparsedist-model", 1};
inline constexpr FileFormat bench_format{"sparsedist-bench", 1};
inline constexpr FileFormat predictions_format{"sparsedist-predictions", 1};
inline constexpr FileFormat vectors_format{"sparsedist-vectors", 1};
inline constexpr FileFormat recommendations_format{"sparsedist-recommendations", 1};
inline constexpr FileFormat plan_format{"sparsedist-plan", 1};

inline constexpr std::array hdf5_formats{data_format,           results_format,     model_format,
                                         bench_format,          predictions_format, vectors_format,
                                         recommendations_format};

}  // namespace sparsedist
