#include "lib/planner/planner.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "lib/models/models.hpp"
#include "lib/planner/forecast.hpp"
#include "tests/lib/support/experiment.hpp"

namespace sparsedist::testing {
namespace {

using enum Sharding;

/// A model that looks each table up once.
Workload workload_of(const std::vector<TableSpec>& tables, OptimizerType optimizer,
                     std::int64_t batch = 4096) {
  Schema schema;
  std::vector<std::string> lines;
  std::string all = "all: op=concat in=";
  for (const TableSpec& table : tables) {
    schema.features.push_back({table.name, table.name});
    lines.push_back(table.name + ": op=lookup table=" + table.name);
    all += table.name + ',';
  }
  lines.insert(lines.end(), {all, "logit: op=linear in=all width=1"});
  return {trace_model({.type = ModelType::custom, .graph = custom_graph(lines)}, schema, tables),
          {.batch = batch, .optimizers = Optimizers{.tables = {optimizer}}}};
}

Cluster cluster_of(int ranks, int ranks_per_node, double memory) {
  Cluster cluster = Cluster::uniform(ranks, ranks_per_node);
  cluster.hardware = Hardware::typical(DeviceKind::cpu);
  cluster.memory = memory;
  return cluster;
}

double fullest(const Workload& work, const Cluster& cluster, const ShardingPlan& plan) {
  return std::ranges::max(forecast(work, cluster, plan), {}, &RankForecast::memory_bytes)
      .memory_bytes;
}

/// Shards that lie within the table, overlap nowhere and have its area cover each cell once.
void expect_tiling(const TableSpec& table, std::span<const Shard> shards) {
  std::int64_t area = 0;
  for (const Shard& a : shards) {
    EXPECT_TRUE(a.rows > 0 && a.first_row >= 0 && a.first_row + a.rows <= table.physical_rows());
    EXPECT_TRUE(a.columns > 0 && a.first_column >= 0 && a.first_column + a.columns <= table.dim);
    area += a.rows * a.columns;
    for (const Shard& b : shards.first(&a - shards.data())) {
      EXPECT_TRUE(b.first_row + b.rows <= a.first_row ||
                  b.first_column + b.columns <= a.first_column);
    }
  }
  EXPECT_EQ(area, table.physical_rows() * table.dim);
}

void expect_valid(const TableSpec& table, const TablePlan& plan, const Cluster& cluster) {
  EXPECT_TRUE(table.sharding == automatic || table.sharding == plan.sharding);
  std::vector<int> owners;
  for (const Shard& shard : plan.shards) {
    EXPECT_TRUE(shard.rank >= 0 && shard.rank < cluster.ranks());
    owners.push_back(shard.rank);
    if (plan.sharding == data_parallel) expect_tiling(table, {&shard, 1});
  }
  if (plan.sharding == data_parallel) {
    EXPECT_FALSE(table.prune);
    EXPECT_EQ(owners, Cluster::uniform(cluster.ranks()).nodes[0]);
  } else {
    expect_tiling(table, plan.shards);
  }
  const auto holds_all = [&](const auto& node) { return std::ranges::includes(node, owners); };
  EXPECT_TRUE(plan.sharding != table_row_wise || std::ranges::any_of(cluster.nodes, holds_all));
}

std::vector<TableSpec> random_tables(std::mt19937_64& random, OptimizerType optimizer) {
  std::vector<TableSpec> tables(1 + random() % 12);
  for (TableSpec& table : tables) {
    table.name = "t" + std::to_string(&table - tables.data());
    table.rows = 1 + random() % (1 << (random() % 24));
    table.dim = 1 + random() % 130;
    table.ids_per_sample = random() % 400 / 10.0;
    const auto asked = static_cast<Sharding>(random() % 3 ? 0 : random() % names(automatic).size());
    if (asked != column_wise || optimizer != OptimizerType::rowwise_adagrad) table.sharding = asked;
    if (table.rows > 8 && asked != data_parallel && random() % 5 == 0)
      table.prune = {table.rows / 4, 10};
  }
  return tables;
}

TEST(Planner, EveryPlanCoversEachCellOnceWithinTheMemory) {
  int fitted = 0;
  constexpr int cases = 150;
  for (int seed = 0; seed < cases; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto optimizer = static_cast<OptimizerType>(random() % 4);
    const auto tables = random_tables(random, optimizer);
    const Workload work = workload_of(tables, optimizer);
    const int ranks = 1 + random() % 20;
    Cluster cluster = cluster_of(ranks, random() % 9, INFINITY);
    cluster.memory =
        fullest(work, cluster, plan_sharding(work, cluster)) * (0.7 + random() % 60 / 100.0);

    ShardingPlan plan;
    const std::string error = error_of([&] { plan = plan_sharding(work, cluster); });
    if (!error.empty()) {
      EXPECT_TRUE(error.starts_with("the job does not fit")) << error;
      continue;
    }
    ++fitted;
    EXPECT_LE(fullest(work, cluster, plan), cluster.memory * (1 + 1e-12));
    for (std::size_t t = 0; t < tables.size(); ++t) {
      expect_valid(tables[t], plan[t], cluster);
      EXPECT_TRUE(plan[t].sharding != column_wise || optimizer != OptimizerType::rowwise_adagrad);
    }
  }
  EXPECT_GT(fitted, cases / 3);
  EXPECT_LT(fitted, cases);
}

TEST(Planner, SplitsATableThatWouldHoldUpItsRank) {
  const Workload work = workload_of({{"busy", 1'000'000, 64, Pooling::sum, automatic, 200},
                                     {"quiet", 1'000'000, 64},
                                     {"tiny", 3, 64}},
                                    OptimizerType::rowwise_adagrad);
  const ShardingPlan plan = plan_sharding(work, cluster_of(4, 0, INFINITY));
  EXPECT_EQ(plan[0].sharding, row_wise);
  EXPECT_EQ(plan[2].sharding, data_parallel);
}

TEST(Planner, KeepsLongBagsPartialSumsOffTheNetwork) {
  const Workload work = workload_of({{"a", 1'000'000, 128, Pooling::sum, automatic, 30},
                                     {"b", 1'000'000, 128, Pooling::sum, automatic, 30}},
                                    OptimizerType::rowwise_adagrad, 65536);
  Cluster cluster = cluster_of(16, 8, INFINITY);
  cluster.hardware = Hardware::typical(DeviceKind::gpu);
  const ShardingPlan plan = plan_sharding(work, cluster);
  EXPECT_EQ(plan[0].sharding, table_row_wise);
  EXPECT_NE(plan[0].shards[0].rank / 8, plan[1].shards[0].rank / 8);
}

TEST(Planner, ItsAdviceFits) {
  std::vector<TableSpec> tables{{"big", 10'000'000, 64}, {"small", 1000, 64}};
  const auto refusal = [&](int ranks) {
    return error_of([&] {
      plan_sharding(workload_of(tables, OptimizerType::sgd), cluster_of(ranks, 0, 0x1p29));
    });
  };
  const std::string advice = refusal(2);
  const auto number_after = [&](const std::string& words) {
    return std::stoi(advice.substr(advice.find(words) + words.size()));
  };
  ASSERT_NE(advice.find("more than its 512.0 MiB"), std::string::npos) << advice;
  EXPECT_EQ(refusal(number_after("would fit on ")), "");
  EXPECT_NE(refusal(number_after("would fit on ") - 1), "");

  tables[0].sharding = table_wise;
  EXPECT_NE(refusal(8).find("left to auto"), std::string::npos);
  tables[0].sharding = automatic;
  tables[0].prune = {number_after("with 'big' pruned to "), 100};
  EXPECT_EQ(refusal(2), "");
}

TEST(Planner, RanksOfANodeMayPoolTheirMemory) {
  const Workload work = workload_of({{"a", 1'000'000, 256, Pooling::sum, table_wise}, {"b", 1, 1}},
                                    OptimizerType::sgd);
  Cluster cluster = cluster_of(2, 0, 0.75e9);
  EXPECT_NE(error_of([&] { plan_sharding(work, cluster); }), "");
  cluster.pools_memory = true;
  EXPECT_EQ(error_of([&] { plan_sharding(work, cluster); }), "");
}

TEST(Planner, TheHottestRowDoesNotShrinkWithMoreShards) {
  TableSpec table{"a", 1 << 20, 128, Pooling::sum, row_wise};
  table.ids_per_sample = 100;
  const Workload work = workload_of({table}, OptimizerType::sgd, 65536);
  const auto first_of = [&](int ranks) {
    Cluster cluster = cluster_of(ranks, 8, INFINITY);
    cluster.hardware = Hardware::typical(DeviceKind::gpu);
    return forecast(work, cluster, plan_sharding(work, cluster))[0];
  };
  const RankForecast whole = first_of(1), few = first_of(8), many = first_of(512);
  EXPECT_LT(whole.hot_seconds, 0.01 * whole.table_seconds);
  EXPECT_GT(whole.hot_seconds, 0);
  EXPECT_GT(many.hot_seconds, few.hot_seconds);
  EXPECT_GT(many.hot_seconds, 0.5 * many.table_seconds);
}

TEST(Planner, NoStepIsFasterThanItsLoader) {
  const Workload work = workload_of({{"a", 1000, 8}}, OptimizerType::sgd, 1000);
  Cluster cluster = cluster_of(1, 0, INFINITY);
  cluster.hardware.loader_rate = 1000;
  const RankForecast rank = forecast(work, cluster, plan_sharding(work, cluster))[0];
  EXPECT_DOUBLE_EQ(rank.step_seconds(), 4 * 8);  // a row's number, label and weight, offset, and id
}

TEST(Planner, NoRankGetsMoreRowsThanItCanNumber) {
  const Workload work = workload_of({{"a", 10'000'000'000, 1}, {"b", 1, 1}}, OptimizerType::sgd);
  EXPECT_NE(error_of([&] { plan_sharding(work, cluster_of(2, 0, INFINITY)); }).find("on 3 ranks"),
            std::string::npos);
  EXPECT_EQ(plan_sharding(work, cluster_of(3, 0, INFINITY))[0].shards.size(), 3U);
}

TEST(Planner, NoShardGetsMoreIdsThanItCanNumber) {
  TableSpec pruned{"a", 10'000'000'000, 1}, compact = pruned;
  pruned.prune = {100'000, 10};
  compact.compact = {.kept = 1000};
  for (const TableSpec& table : {pruned, compact}) {
    const Workload work = workload_of({table, {"b", 1, 1}}, OptimizerType::sgd);
    EXPECT_NE(error_of([&] { plan_sharding(work, cluster_of(2, 0, INFINITY)); }).find("on 3 ranks"),
              std::string::npos);
    EXPECT_LE(plan_sharding(work, cluster_of(8, 0, INFINITY))[0].block_rows, most_rows_per_rank);
  }
}

}  // namespace
}  // namespace sparsedist::testing
