#include "io/data/samples.hpp"

namespace sparsedist {

void Samples::truncate(std::int64_t count) {
  labels.resize(count);
  weights.resize(count);
  for (auto& column : dense) column.resize(count);
  for (IdColumn& bags : features) {
    bags.offsets.resize(count + 1);
    bags.ids.resize(bags.offsets[count]);
  }
}

}  // namespace sparsedist
