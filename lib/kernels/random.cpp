#include "lib/kernels/random.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sparsedist {

Random::Random(std::uint64_t seed, std::string_view name)
    : key_(XXH3_64bits_withSeed(name.data(), name.size(), seed)) {}

}  // namespace sparsedist
