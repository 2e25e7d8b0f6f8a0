#include "lib/exchange/remap.hpp"

#include <algorithm>

namespace sparsedist {
namespace {

std::vector<const PrunedView*> inbound_views(const RoutePlan& plan, const Pruner& pruner) {
  std::vector<const PrunedView*> views;
  views.reserve(plan.inbound.size());
  for (const RoutePlan::Inbound& route : plan.inbound) views.push_back(pruner.view_of(route.shard));
  return views;
}

}  // namespace

Remap::Remap(const RoutePlan& plan, const Pruner& pruner)
    : views_(inbound_views(plan, pruner)),
      routes_(views_.size() - std::ranges::count(views_, nullptr)) {}

void Remap::apply(Stream stream, Upload<Segment>& segments) {
  if (routes_.size() == 0) return;
  std::int64_t ids = 0;
  for (int route = 0; route < segments.size(); ++route)
    ids += views_[route] ? segments[route].ids : 0;
  rows_.reset(ids);

  std::int64_t first = 0;
  for (int route = 0, pruned = 0; route < segments.size(); ++route) {
    if (!views_[route]) continue;
    Segment& segment = segments[route];
    routes_[pruned++] = {views_[route], std::exchange(segment.rows, rows_.data() + first), first};
    first += segment.ids;
  }
  batch_ = {routes_.send(stream), routes_.size(), ids};
  find_physical_rows(stream, batch_, rows_.data());
}

}  // namespace sparsedist
