// Each pair of ranks has two slots, which batches take in turn. A holder fills one only after the
// batch between has made its trip homeward. On that trip it heard from the source, which had
// therefore finished with the slot, even if no gradient came back to say so.

#include "lib/exchange/parcels.hpp"

#include "lib/kernels/element.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

void Parcels::share(World& world, Transport& transport, std::int64_t most_bytes) {
  constexpr std::int64_t page = 4096;
  for (const Placement& other : world.placements())
    places_.push_back(other.node == world.placement().node ? neighbours_++ : -1);
  --neighbours_;
  shared_ = transport.share(2 * neighbours_ * round_up(most_bytes, page));
}

std::optional<Block> Parcels::slot(int holder, int source) const {
  if (!shared_ || holder == source || places_[holder] < 0 || places_[source] < 0)
    return std::nullopt;
  const Block all = shared_->of(holder);
  const std::size_t bytes = all.size() / (2 * neighbours_);
  const int place = places_[source] - (places_[source] > places_[holder]);
  return all.subspan((2 * place + turn_) * bytes, bytes);
}

}  // namespace sparsedist
