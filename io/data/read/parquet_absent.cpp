// Stands in for parquet_source.cpp in a build without Apache Arrow.

#include "io/data/read/source.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

std::unique_ptr<Source> open_parquet(const Input& input, const Recipe&) {
  throw InputError(
      "{}: this build cannot read Parquet; build with -DSPARSEDIST_PARQUET=ON, as docs/data.md "
      "describes",
      input.path);
}

}  // namespace sparsedist
