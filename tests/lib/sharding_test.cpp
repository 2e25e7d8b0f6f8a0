// Training under each kind of sharding. planner_test.cpp covers the choice between them.

#include <gtest/gtest.h>

#include <algorithm>

#include "lib/models/models.hpp"
#include "lib/planner/layout.hpp"
#include "lib/planner/planner.hpp"
#include "mpi/collectives.hpp"
#include "tests/lib/support/meter.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

using enum Sharding;

/// Pretends that rank 1 is alone on its node, and all the others share one.
Cluster uneven_nodes() {
  Cluster cluster = Cluster::uniform(test_world().size());
  if (std::erase(cluster.nodes[0], 1) > 0) cluster.nodes.push_back({1});
  return cluster;
}

Workload workload_of(const Experiment& experiment) {
  return {trace_model(experiment.model, experiment.schema, experiment.tables),
          {experiment.batch, experiment.precision, experiment.optimizers}};
}

Experiment all_five_kinds() {
  Experiment experiment = small_dlrm(6);
  experiment.tables = {
      {"a", 23, 6, Pooling::sum, table_wise},      {"b", 11, 6, Pooling::mean, row_wise},
      {"c", 9, 6, Pooling::mean, column_wise},     {"d", 5, 6, Pooling::sum, data_parallel},
      {"e", 31, 6, Pooling::mean, table_row_wise}, {"f", 2, 6, Pooling::sum, table_row_wise}};
  experiment.schema.features = {{"a", "a"}, {"b", "b"},     {"c", "c"}, {"d", "d"},
                                {"e", "e"}, {"e", "again"}, {"f", "f"}};
  experiment.optimizers.tables.type = OptimizerType::adagrad;
  experiment.draw_samples(25);  // so that some ranks have no sample in the last batch
  return experiment;
}

/// Lays a table out over the larger of the uneven nodes, whatever the planner would do.
void put_on_first_node(Experiment& experiment, int table) {
  const Cluster cluster = uneven_nodes();
  if (!experiment.plan) experiment.plan = plan_sharding(workload_of(experiment), cluster);
  (*experiment.plan)[table] = lay_out(experiment.tables[table], table_row_wise, cluster.nodes[0]);
}

TEST(Sharding, AllFiveKindsMatchTheReferenceOnUnevenNodes) {
  for (const char* schedule : {"base", "sparse_dist", "fused", "semi_sync"}) {
    SCOPED_TRACE(schedule);
    Experiment experiment = all_five_kinds();
    experiment.pipeline = {named_schedule(schedule), 0};
    expect_matches_reference(experiment);
    put_on_first_node(experiment, 4);
    expect_matches_reference(experiment);
  }
}

TEST(Sharding, WeightedAndLateLookupsWorkInColumnsAndThroughRelays) {
  Experiment experiment = small_dlrm();
  experiment.tables.pop_back();
  experiment.schema.features.pop_back();
  experiment.optimizers.tables.type = OptimizerType::adam;
  experiment.model = {
      .type = ModelType::custom,
      .graph = custom_graph(
          {"x: op=dense", "seen: op=ids column=seen", "places: op=position_weights length=3",
           "scaled: op=lookup table=user in=seen weights=x",
           "history: op=lookup table=user in=seen weights=places",
           "score: op=linear in=scaled width=1",
           "level: op=bucketize in=score boundaries=-0.2,0,0.2",
           "late: op=lookup table=item in=level", "all: op=concat in=history,late,score",
           "logit: op=linear in=all width=1"})};
  experiment.shard_all(column_wise);
  expect_matches_reference(experiment);
  for (const int table : {0, 1}) put_on_first_node(experiment, table);
  expect_matches_reference(experiment);
}

TEST(Sharding, AnyWidthSplitsByColumns) {
  for (const int dim : {1, 3, 10, 1030}) {
    SCOPED_TRACE(dim);
    Experiment experiment = small_dlrm(dim);
    experiment.optimizers.tables.type = OptimizerType::sgd;
    experiment.steps = 3;
    experiment.shard_all(column_wise);
    EXPECT_EQ(build_model(experiment)->plan()[0].shards.size(), std::min(dim, test_world().size()));
    expect_matches_reference(experiment);
  }
}

TEST(Sharding, APrunedTablesColumnShardsAllEvictTheSameIds) {
  Experiment experiment = small_dlrm(8);
  experiment.optimizers.tables.type = OptimizerType::adagrad;
  experiment.tables[0].rows = 1000;
  experiment.tables[0].prune = {130, 2};
  experiment.tables[1].prune = {3, 2};
  experiment.draw_samples(80, 40);
  experiment.shard_all(table_wise);
  const Outcome whole = train(experiment);
  ASSERT_NE(whole.after.at("/tables/user/row_ids"), whole.before.at("/tables/user/row_ids"));

  // A shard that evicted other ids would pool, and reset, other rows than its neighbours.
  std::vector<int> owners(4);
  for (int shard = 0; shard < 4; ++shard) owners[shard] = shard % test_world().size();
  experiment.plan = plan_sharding(workload_of(experiment), uneven_nodes());
  for (const int table : {0, 1})
    (*experiment.plan)[table] = lay_out(experiment.tables[table], column_wise, owners);
  const Outcome split = train(experiment);
  expect_close(split, whole);
  for (const char* path : {"/tables/user/row_ids", "/tables/item/row_ids"}) {
    EXPECT_EQ(split.after.at(path), whole.after.at(path));
  }
  put_on_first_node(experiment, 0);
  expect_matches_reference(experiment);
}

TEST(Sharding, OneVectorABagAndOneGradientCrossBetweenNodes) {
  if (test_world().size() < 3) GTEST_SKIP() << "needs a node of two ranks, and another node";
  Experiment experiment = small_dlrm(8);
  experiment.batch = 2 * test_world().size();
  experiment.steps = 1;
  experiment.draw_samples(29, 50);
  for (const int table : {0, 1, 2}) put_on_first_node(experiment, table);

  Meter meter;
  meter.peer = 1;
  const auto model = build_model(experiment, meter);
  SampleSource source(experiment);
  Pipeline pipeline(*model, source, {});
  while (pipeline.step()) {
  }
  const std::size_t crossed =
      all_reduce(test_world(), test_world().rank() == 1 ? 0 : meter.vector_bytes,
                 [](std::size_t& sum, std::size_t other) { sum += other; });
  constexpr std::size_t bags = 2 * 4;  // of rank 1
  EXPECT_EQ(crossed, 2 * bags * 8 * sizeof(float));
}

}  // namespace
}  // namespace sparsedist::testing
