#include "lib/tables/trained_rows.hpp"

#include <algorithm>
#include <functional>

#include "lib/kernels/upload.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {

TrainedRows::TrainedRows(World& world, Tables& store,
                         std::span<const std::optional<TableStart>> starts)
    : bits_(starts.size()), dropped_(uploaded(std::vector<std::uint64_t>(starts.size()))) {
  for (int table = 0; table < std::ssize(starts); ++table) {
    const std::optional<TableStart>& start = starts[table];
    if (!start) continue;
    auto own = store.changed_rows(table, *start, [&] { world.poll(); });
    bits_[table] = uploaded(all_reduce_each(world, std::move(own), std::bit_or()));
  }
}

std::vector<std::uint64_t> TrainedRows::dropped_ids(World& world) const {
  return all_reduce_each(world, downloaded(dropped_), std::plus());
}

bool InitialRows::clear_if_untrained(std::int64_t row, std::span<float> weights) const {
  const Random start = random_.at(row);
  for (std::uint32_t column = 0; column < weights.size(); ++column) {
    const float drawn = start.symmetric(column, bound_);
    if (weights[column] != (is_rounded_ ? float{Bf16(drawn)} : drawn)) return false;
  }
  std::ranges::fill(weights, 0);
  return true;
}

}  // namespace sparsedist
