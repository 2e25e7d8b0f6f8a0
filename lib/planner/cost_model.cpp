#include "lib/planner/cost_model.hpp"

#include <algorithm>

#include "lib/kernels/limits.hpp"
#include "lib/kernels/matrix.hpp"
#include "lib/tables/shard_sizes.hpp"

namespace sparsedist {
namespace {

constexpr double word_bytes = 4;       // of a message, or a float
constexpr double position_bytes = 12;  // a bag's count and place on one route
constexpr double sort_bytes = 16;      // an id's key and value, twice; also a bag's Use
constexpr double stranger_bytes = 16;  // a key that may want a row
constexpr double move_bytes = 20;      // a row that a cache may lack
constexpr double cache_line = 64;

double share_of(const TableSpec& table, const Shard& shard) {
  return 1.0 * shard.rows / table.physical_rows();
}

/// That a bag of this mean length has an id among this share of the rows.
double chance_of_use(double length, double share) {
  const double whole = std::floor(length);
  return 1 - std::pow(1 - share, whole) * (1 - (length - whole) * share);
}

/// How many of the rows these ids touch, if they follow Zipf's law.
double distinct_rows(double ids, double rows) {
  const double frequent = ids / std::log(rows + 1);  // so many expect a use or more
  if (frequent <= 0 || frequent >= rows) return std::min(ids, rows);
  return std::min(ids, frequent * (0.5 + std::log(rows / frequent)));
}

}  // namespace

void ShardCost::operator+=(const ShardCost& other) {
  rows += other.rows;
  table_bytes += other.table_bytes;
  owner += other.owner;
  hot_seconds = std::max(hot_seconds, other.hot_seconds);
  everyone += other.everyone;
  within_node += other.within_node;
  between_nodes += other.between_nodes;
  relayed_bytes += other.relayed_bytes;
  reduced_bytes += other.reduced_bytes;
}

CostModel::CostModel(const Workload& work, const Cluster& cluster)
    : work_(work),
      hardware_(cluster.hardware),
      ranks_(cluster.ranks()),
      nodes_(cluster.nodes.size()),
      samples_(work.batch / ranks_) {}

ShardCost CostModel::of(const TableDemand& table, Sharding sharding, const Shard& shard,
                        int shards) const {
  const bool is_relayed = sharding == Sharding::table_row_wise && shards > 1;
  const Flow flow = flow_to(table, shard, is_relayed);
  ShardCost cost{.rows = static_cast<double>(shard.rows),
                 .table_bytes = table_bytes(table.spec, shard)};
  if (sharding == Sharding::data_parallel) {
    cost.owner = serving(table, shard, flow, 1);
    cost.owner += asking(table, shard, flow);
    cost.hot_seconds = hot_seconds(table, shard, flow.ids);
    if (work_.updates(table.spec) && shards > 1) {
      cost.reduced_bytes = shard.rows * (shard.columns + 1.0) * word_bytes;
      cost.table_bytes += cost.reduced_bytes;
      cost.owner.seconds += 2 * cost.reduced_bytes / hardware_.stream_rate;
    }
    return cost;
  }

  cost.owner = serving(table, shard, flow, static_cast<int>(ranks_));
  cost.hot_seconds = hot_seconds(table, shard, flow.ids * ranks_);
  // Of a relayed table's shards, each answers its share of the ranks for all of them.
  Flow answered = flow;
  if (is_relayed) answered.vector_bytes /= shards;
  cost.everyone = asking(table, shard, answered);
  const double id_bytes = flow.message_bytes + table.lookups * sizeof(std::uint64_t);
  cost.between_nodes = {id_bytes + (passes(table) - 1) * answered.vector_bytes,
                        answered.vector_bytes};
  cost.within_node = is_relayed ? Traffic{id_bytes, 0} : cost.between_nodes;
  if (is_relayed) add_relay(cost, table, flow, shards);
  return cost;
}

CostModel::Flow CostModel::flow_to(const TableDemand& table, const Shard& shard,
                                   bool keeps_empty_bags) const {
  const double share = share_of(table.spec, shard);
  const double length = table.spec.ids_per_sample;
  const double bags =
      samples_ * table.lookups * (keeps_empty_bags ? 1 : chance_of_use(length, share));
  const double ids_of_lookup = samples_ * length * share;
  const double key_words = table.spec.collision_free ? 2 : 1;
  return {
      bags, ids_of_lookup * table.lookups,
      (bags + ids_of_lookup * (key_words * table.lookups + table.weighted_lookups)) * word_bytes,
      bags * shard.columns * element_bytes(work_.precision)};
}

double CostModel::row_bytes(const TableSpec& table, int columns) const {
  return static_cast<double>(sparsedist::row_bytes(table, columns, work_.optimizer_of(table)));
}

double CostModel::table_bytes(const TableSpec& table, const Shard& shard) const {
  if (!table.compact) {
    const OptimizerType optimizer = work_.optimizer_of(table);
    const bool shares_memory = hardware_.is_host && table.store == Store::host;
    return static_cast<double>(device_bytes(table, shard, optimizer) +
                               (shares_memory ? backing_bytes(table, shard, optimizer) : 0));
  }
  constexpr double label_bytes = 16;  // a row's id, scale and bias
  const CompactSpec& compact = *table.compact;
  const double stored_rows = compact.kept * share_of(table, shard) + compact.fallback_rows;
  return stored_rows * (label_bytes + shard.columns * compact.bits / 8.0);
}

/// Pools the bags of `sources` ranks and, in training, sorts their ids and updates the rows.
Expense CostModel::serving(const TableDemand& demand, const Shard& shard, const Flow& flow,
                           int sources) const {
  const TableSpec& table = demand.spec;
  const double share = share_of(table, shard);
  const double ids = flow.ids * sources;
  const double weight_bytes =
      std::max(cache_line, 1.0 * shard.columns * element_bytes(table.precision));
  const double updated_bytes = 2 * std::max(cache_line, row_bytes(table, shard.columns));
  const double touched = share * distinct_rows(ids / share, table.physical_rows());
  const double remapping =
      table.has_partitions() || table.compact ? cache_line / hardware_.gather_rate : 0;

  Expense expense{ids * (remapping + passes(demand) * weight_bytes / hardware_.cache_rate) +
                      touched * weight_bytes / hardware_.gather_rate +
                      passes(demand) * sources * flow.vector_bytes / hardware_.stream_rate,
                  (sources - 1) * (work_.batches_in_flight * flow.message_bytes +
                                   work_.vectors_in_flight * flow.vector_bytes)};
  if (work_.updates(table)) {
    expense += {ids * hardware_.id_seconds + touched * updated_bytes / hardware_.gather_rate,
                (ids + flow.bags * sources) * sort_bytes};
  }
  if (table.collision_free) expense.buffer_bytes += ids * stranger_bytes;
  if (table.is_cached()) expense += caching(table, shard, ids, touched);
  expense.buffer_bytes *= hardware_.buffer_margin;
  return expense;
}

Expense CostModel::caching(const TableSpec& table, const Shard& shard, double ids,
                           double touched) const {
  // By Zipf's law, the share of the ids that are rarer than the cache's rarest row.
  const auto slots = static_cast<double>(rows_on_device(table, shard));
  const double misses =
      std::min(touched, ids * std::log(shard.rows / slots) / std::log(table.physical_rows() + 1.0));
  const double bytes = row_bytes(table, shard.columns), trips = work_.updates(table) ? 2 : 1;
  const bool is_on_disk = table.store == Store::disk;
  const double parcel_bytes = is_on_disk && hardware_.is_host ? std::min(ids, slots) * bytes : 0;
  return {ids * hardware_.id_seconds +
              trips * misses * (bytes / hardware_.host_rate + is_on_disk * hardware_.disk_seconds),
          ids * move_bytes + parcel_bytes};
}

/// `ids` is what the shard gets if the table's are spread evenly.
double CostModel::hot_seconds(const TableDemand& demand, const Shard& shard, double ids) const {
  const TableSpec& table = demand.spec;
  const double share = share_of(table, shard);
  const double uses = ids / share / std::log2(table.rows + 1.0);  // by Zipf's law
  const double weight_bytes = std::max(cache_line, shard.columns * word_bytes);
  double use_seconds = passes(demand) * weight_bytes / hardware_.cache_rate;
  if (!work_.updates(table)) return uses * (1 - share) * use_seconds;

  use_seconds += hardware_.id_seconds;
  const double fan = std::exp2(KernelLimits().tree_bits);
  const double chain = std::min(uses, fan * std::log(uses + 1) / std::log(fan));
  return uses * (1 - share) * use_seconds + chain * hardware_.add_seconds;
}

/// Routes one rank's ids to the shard, adds up what comes back, and spreads the gradients.
Expense CostModel::asking(const TableDemand& table, const Shard& shard, const Flow& flow) const {
  const double route_bytes = samples_ * table.lookups * position_bytes + flow.message_bytes;
  const double searched_ids = share_of(table.spec, shard) < 1 || shard.columns < table.spec.dim
                                  ? flow.ids + samples_ * table.lookups
                                  : 0;
  return {searched_ids * hardware_.id_seconds +
              2 * (route_bytes + passes(table) * flow.vector_bytes) / hardware_.stream_rate,
          hardware_.buffer_margin * (work_.batches_in_flight * route_bytes +
                                     work_.vectors_in_flight * flow.vector_bytes)};
}

void CostModel::add_relay(ShardCost& cost, const TableDemand& table, const Flow& flow,
                          int shards) const {
  const double partial_bytes = ranks_ * flow.vector_bytes * (shards - 1) / shards;
  cost.relayed_bytes = passes(table) * partial_bytes;
  cost.owner += {2 * cost.relayed_bytes / hardware_.stream_rate,
                 hardware_.buffer_margin * work_.vectors_in_flight * partial_bytes};
}

double CostModel::dense_seconds() const {
  const double products = work_.is_training() ? 3 : 1;
  const double flops =
      work_.precision == Precision::bf16 ? hardware_.bf16_flops : hardware_.fp32_flops;
  return 2 * products * work_.dense_parameters * samples_ / flops +
         (work_.is_training() ? 2 : 1) * (work_.dense_bytes + samples_ * work_.sample_bytes) /
             hardware_.stream_rate;
}

double CostModel::dense_bytes() const {
  return hardware_.program_bytes + work_.dense_bytes +
         hardware_.buffer_margin * std::ceil(samples_) * work_.sample_bytes;
}

double CostModel::load_seconds() const {
  return samples_ * work_.input_bytes / hardware_.loader_rate;
}

double CostModel::reduction_network_bytes(double bytes) const {
  return 2 * (nodes_ - 1) / ranks_ * bytes;  // a ring of nodes, whose ranks share the sending
}

double CostModel::link_seconds(double node_bytes, double network_bytes) const {
  return node_bytes / hardware_.node_rate + network_bytes / hardware_.network_rate;
}

double CostModel::reduction_seconds(double bytes) const {
  const double network_bytes = reduction_network_bytes(bytes);
  return link_seconds(reduction_bytes(bytes) - network_bytes, network_bytes);
}

}  // namespace sparsedist
