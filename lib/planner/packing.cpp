#include "lib/planner/packing.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace sparsedist {
namespace {

/// What each rank has been given so far.
class Bins {
 public:
  Bins(const Cluster& cluster, double fixed_bytes, const std::vector<Cut>& cuts,
       double memory_weight)
      : cluster_(cluster), bins_(cluster.ranks()), room_(cluster.memory - fixed_bytes) {
    double seconds = 1e-30;
    double bytes = 1e-30;
    for (const Cut& cut : cuts) {
      seconds += cut.seconds * cut.shards;
      bytes += cut.bytes * cut.shards;
      room_ -= cut.shared_bytes;
    }
    per_second_ = 1 / seconds;
    per_byte_ = memory_weight / bytes;
  }

  double load_of(const Cut& cut) const { return cut.seconds * per_second_ + cut.bytes * per_byte_; }

  /// Lower is better: first by how far the shard would overflow the rank, then by the load.
  std::pair<double, double> strain(int rank, const Cut& cut) const {
    const Bin& bin = bins_[rank];
    const double excess_rows = std::max(0.0, bin.rows + cut.rows - most_rows_per_rank);
    return {std::max(0.0, bin.bytes + cut.bytes - room_) + excess_rows, bin.load + load_of(cut)};
  }

  /// In rank order.
  std::vector<int> lightest(const Cut& cut) {
    ranking_.clear();
    for (int rank = 0; rank < std::ssize(bins_); ++rank)
      ranking_.emplace_back(strain(rank, cut), rank);
    if (cut.shards < std::ssize(bins_))
      std::ranges::nth_element(ranking_, ranking_.begin() + cut.shards);
    std::vector<int> owners(cut.shards);
    for (int i = 0; i < cut.shards; ++i) owners[i] = ranking_[i].second;
    if (cut.shards < std::ssize(bins_)) std::ranges::sort(owners);
    return owners;
  }

  void add(const Cut& cut, std::span<const int> owners) {
    for (const int rank : owners.first(cut.shards)) {
      Bin& bin = bins_[rank];
      bin = {bin.load + load_of(cut), bin.seconds + cut.seconds, bin.bytes + cut.bytes,
             bin.rows + cut.rows, std::max(bin.hot_seconds, cut.hot_seconds)};
    }
    shared_seconds_ += cut.shared_seconds;
  }

  /// For a cut that takes the place of one that the constructor saw.
  void exchange(const Cut& old, const Cut& cut) { room_ += old.shared_bytes - cut.shared_bytes; }

  void judge(Packing& packing) const {
    for (const std::vector<int>& node : cluster_.nodes) {
      double pooled = 0;
      for (const int rank : node) pooled += bins_[rank].bytes / node.size();
      for (const int rank : node) {
        const Bin& bin = bins_[rank];
        const double bytes = cluster_.pools_memory ? pooled : bin.bytes;
        packing.seconds =
            std::max(packing.seconds, bin.seconds + bin.hot_seconds + shared_seconds_);
        packing.excess_bytes = std::max(packing.excess_bytes, bytes - room_);
        packing.excess_rows = std::max(packing.excess_rows, bin.rows - most_rows_per_rank);
      }
    }
  }

 private:
  struct Bin {
    double load = 0, seconds = 0, bytes = 0, rows = 0, hot_seconds = 0;
  };

  const Cluster& cluster_;
  std::vector<Bin> bins_;
  double room_;
  double per_second_ = 0;
  double per_byte_ = 0;
  double shared_seconds_ = 0;
  std::vector<std::pair<std::pair<double, double>, int>> ranking_;
};

/// Nodes may differ in size, and then so does the cut.
std::pair<Cut, std::vector<int>> lightest_node(const Bins& bins, const Cluster& cluster,
                                               const Cutter& cutter, const TableDemand& table) {
  std::pair<Cut, std::vector<int>> best;
  std::pair<double, double> least{INFINITY, INFINITY};
  Cut cut{};
  std::size_t priced_size = 0;
  for (const std::vector<int>& node : cluster.nodes) {
    if (std::exchange(priced_size, node.size()) != node.size()) {
      cut = cutter.cut(table, Sharding::table_row_wise, static_cast<int>(node.size()));
    }
    std::pair<double, double> worst{0, -INFINITY};
    for (int i = 0; i < cut.shards; ++i) worst = std::max(worst, bins.strain(node[i], cut));
    if (worst < least) {
      least = worst;
      best = {cut, node};
    }
  }
  return best;
}

}  // namespace

Packing pack(const Workload& work, const Cluster& cluster, const Cutter& cutter,
             const std::vector<Cut>& cuts, double memory_weight) {
  Bins bins(cluster, cutter.model().dense_bytes(), cuts, memory_weight);
  const int ranks = cluster.ranks();
  std::vector<int> order(cuts.size());
  std::iota(order.begin(), order.end(), 0);
  // Those with a shard on every rank leave no choice, so the others must find room beside them.
  std::ranges::stable_sort(order, std::greater{}, [&](int t) {
    return std::pair(cuts[t].shards == ranks, bins.load_of(cuts[t]));
  });

  Packing packing{std::vector<Packing::Table>(cuts.size())};
  for (const int t : order) {
    auto [cut, owners] = cuts[t].sharding == Sharding::table_row_wise
                             ? lightest_node(bins, cluster, cutter, work.tables[t])
                             : std::pair(cuts[t], bins.lightest(cuts[t]));
    bins.exchange(cuts[t], cut);
    bins.add(cut, owners);
    packing.tables[t] = {cut.sharding, std::move(owners)};
  }
  bins.judge(packing);
  return packing;
}

}  // namespace sparsedist
