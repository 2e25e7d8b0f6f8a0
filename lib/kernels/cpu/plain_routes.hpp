#pragma once

// The commonest lookup has one shard, no weights and no index, so its message is just its bags,
// folded. A CPU takes those in runs, from `first` up to sample `end`.

#include "lib/kernels/routed_bag.hpp"

namespace sparsedist::cpu {

bool is_plain(const kernels::RoutedBag& bag);
void count_plain_ids(const kernels::RoutedBag& first, std::int64_t end);
/// `ends` and `rows` are at the first bag's places in the message.
void write_plain_bags(const kernels::RoutedBag& first, std::int64_t end, std::uint32_t* ends,
                      std::uint32_t* rows);

}  // namespace sparsedist::cpu
