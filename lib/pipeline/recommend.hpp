#pragma once

#include <functional>

#include "lib/batch/batch.hpp"
#include "lib/metrics/recommendation.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

struct RankingOptions {
  int k = 10;
  bool keeps_seen = false;
};

/// The best k items of the whole catalogue for each of the users' queries. Collective. Every rank
/// hands `use` its part of each batch, in order, and `use` may be collective too.
void recommend(Model& model, BatchSource& queries, RankingOptions options,
               const std::function<void(std::span<const Recommendation>)>& use);

/// How many items that would give in all. Collective, and needs no model.
std::int64_t count_recommendations(World& world, const Schema& schema, BatchSource& queries,
                                   RankingOptions options);

/// At most `batch`, and so few users that their lists stay small.
constexpr std::int64_t users_at_once(std::int64_t batch, int k) {
  return std::clamp<std::int64_t>((1 << 21) / k, 1, batch);
}

}  // namespace sparsedist
