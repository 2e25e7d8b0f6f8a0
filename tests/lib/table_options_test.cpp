// Tables that are frozen, have their own optimiser, or read weighted ids.

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "lib/models/models.hpp"
#include "lib/planner/forecast.hpp"
#include "lib/planner/planner.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

constexpr int longest_weighted_bag = 3;

/// Every sharding and every schedule, each at least once.
void for_each_layout(Experiment experiment, const std::function<void(const Experiment&)>& check) {
  using enum Sharding;
  for (const auto& [sharding, schedule] :
       {std::pair(table_wise, "base"), std::pair(row_wise, "semi_sync"),
        std::pair(column_wise, "fused"), std::pair(table_row_wise, "sparse_dist"),
        std::pair(data_parallel, "semi_sync")}) {
    SCOPED_TRACE(name_of(sharding));
    experiment.shard_all(sharding);
    experiment.pipeline = {named_schedule(schedule), 0};
    check(experiment);
  }
}

Experiment with_unsplit_state() {
  Experiment experiment = small_dlrm(6);
  experiment.optimizers.tables.type = OptimizerType::adagrad;
  experiment.draw_samples(25, longest_weighted_bag);  // the last batch has one sample
  return experiment;
}

void set_graph(Experiment& experiment, const std::vector<std::string>& lines) {
  experiment.model = {.type = ModelType::custom, .graph = custom_graph(lines)};
}

/// Gives the feature's ids weights, and appends those to the dense columns too.
void weigh_ids(Experiment& experiment, int feature) {
  std::mt19937 random(feature);
  experiment.schema.features[feature].weights = static_cast<int>(experiment.samples[0].bags.size());
  for (int j = 0; j < longest_weighted_bag; ++j)
    experiment.schema.dense.push_back({fmt::format("weight {} of {}", j, feature)});
  for (Sample& sample : experiment.samples) {
    sample.bags.emplace_back();
    for (std::size_t j = 0; j < longest_weighted_bag; ++j) {
      const float weight = static_cast<float>(random() % 41) / 10 - 1;
      sample.dense.push_back(weight);
      if (j < sample.bags[feature].size())
        sample.bags.back().push_back(std::bit_cast<std::uint32_t>(weight));
    }
  }
}

/// The reference trains `twin`, which says the same in terms that it knows.
void expect_matches_twin(const Experiment& experiment, Experiment twin) {
  twin.pipeline = experiment.pipeline;
  const Outcome actual = train(experiment);
  if (test_world().is_root()) expect_close(actual, Reference(twin, actual.before).train());
}

double forecast_of(const Experiment& experiment, double RankForecast::*figure) {
  const Workload work(trace_model(experiment.model, experiment.schema, experiment.tables),
                      {experiment.batch, experiment.precision, experiment.optimizers});
  const Cluster cluster = Cluster::uniform(2);
  double total = 0;
  for (const RankForecast& rank : forecast(work, cluster, plan_sharding(work, cluster)))
    total += rank.*figure;
  return total;
}

TEST(TableOptions, FrozenTablesAndOwnOptimisersMatchTheReference) {
  Experiment experiment = with_unsplit_state();
  experiment.tables[0].optimizer = {OptimizerType::adam, 0.02};
  experiment.tables[1].is_frozen = true;
  for_each_layout(experiment, expect_matches_reference);
  const Snapshot arrays = snapshot(*build_model(experiment));
  EXPECT_TRUE(arrays.contains("/tables/user/adam_v"));
  EXPECT_FALSE(arrays.contains("/tables/item/adagrad_sum"));
}

TEST(TableOptions, FrozenTablesGetNoGradientsInEitherPrecision) {
  Experiment frozen = small_dlrm(6);  // whose row-wise Adagrad forbids columns unless frozen
  for (TableSpec& table : frozen.tables) table.is_frozen = true;
  for_each_layout(frozen, [](Experiment experiment) {
    expect_matches_reference(experiment);
    experiment.precision = Precision::bf16;
    Timeline timeline;
    const Outcome outcome =
        train(experiment, [&](Pipeline& pipeline, Model&) { timeline = pipeline.timeline(); });
    EXPECT_EQ(timeline.bytes_sent[Phase::embedding_grad_dist], 0);
    EXPECT_EQ(outcome.after.at("/tables/item/weights"), outcome.before.at("/tables/item/weights"));
    EXPECT_NE(outcome.after.at("/dense/top.0.weight"), outcome.before.at("/dense/top.0.weight"));
  });
}

TEST(TableOptions, WeightsLearnOverAFrozenTable) {
  Experiment experiment = with_unsplit_state();
  experiment.tables[0].is_frozen = true;
  set_graph(experiment, {"seen: op=ids column=seen", "places: op=position_weights length=2",
                         "history: op=lookup table=user in=seen weights=places",
                         "plain: op=lookup table=user in=seen", "bent: op=tanh in=plain",
                         "item: op=lookup table=item in=seen",
                         "all: op=concat in=history,bent,item", "logit: op=linear in=all width=1"});
  for_each_layout(experiment, expect_matches_reference);
}

TEST(TableOptions, AModelMayBeNothingButAFrozenTable) {
  Experiment experiment = with_unsplit_state();
  experiment.tables[0].is_frozen = true;
  experiment.tables[0].dim = 1;
  set_graph(experiment, {"user: op=ids column=user", "logit: op=lookup table=user in=user"});
  expect_matches_reference(experiment);
}

TEST(TableOptions, WeightedIdsMatchDenseWeightsInTheReference) {
  Experiment experiment = with_unsplit_state();
  experiment.tables[2].is_frozen = true;
  weigh_ids(experiment, 1);
  Experiment twin = experiment;
  const auto with_rest = [](std::vector<std::string> lookups) {
    lookups.insert(lookups.begin(),
                   {"seen: op=ids column=seen", "folded: op=fold in=seen modulus=5",
                    "cut: op=truncate in=folded length=2", "user: op=ids column=user",
                    "places: op=position_weights length=3"});
    lookups.insert(lookups.end(), {"plain: op=lookup table=user in=user",
                                   "all: op=concat in=mean,short,learned,still,plain",
                                   "logit: op=linear in=all width=1"});
    return lookups;
  };
  set_graph(experiment,
            with_rest({"mean: op=lookup table=item in=seen", "short: op=lookup table=user in=cut",
                       "learned: op=lookup table=user in=seen weights=places",
                       "still: op=lookup table=flag in=seen weights=places"}));
  set_graph(twin, with_rest({"x: op=dense", "w: op=slice in=x from=3 width=3",
                             "both: op=product in=w,places",
                             "mean: op=lookup table=item in=seen weights=w",
                             "short: op=lookup table=user in=cut weights=w",
                             "learned: op=lookup table=user in=seen weights=both",
                             "still: op=lookup table=flag in=seen weights=both"}));
  for_each_layout(experiment, [&](const Experiment& one) { expect_matches_twin(one, twin); });

  for (Experiment* one : {&experiment, &twin}) {
    one->tables[0].prune = {5, 2};
    one->shard_all(Sharding::row_wise);
  }
  expect_matches_twin(experiment, twin);
}

TEST(TableOptions, CrossedIdsMultiplyTheirWeights) {
  Experiment experiment = with_unsplit_state();
  for (const int feature : {1, 2}) weigh_ids(experiment, feature);
  Experiment twin = experiment;
  constexpr int pairs = longest_weighted_bag * longest_weighted_bag;
  twin.schema.dense.assign(2 * pairs, {});
  for (Sample& sample : twin.samples) {
    const auto weight = [&](int feature, std::size_t j) {
      return sample.dense[longest_weighted_bag * feature + j];
    };
    std::vector<double> products(2 * pairs);
    const std::size_t shown = sample.bags[2].size();
    for (std::size_t j = 0; j < sample.bags[1].size() * shown; ++j)
      products[j] = weight(1, j / shown) * weight(2, j % shown);
    for (std::size_t j = 0; j < sample.bags[0].size() * shown; ++j)
      products[pairs + j] = weight(2, j % shown);
    sample.dense = products;
  }
  const auto with_rest = [](std::vector<std::string> lookups) {
    lookups.insert(
        lookups.begin(),
        {"user: op=ids column=user", "seen: op=ids column=seen", "shown: op=ids column=shown",
         "two: op=cross_ids in=seen,shown", "one: op=cross_ids in=user,shown"});
    lookups.insert(lookups.end(), {"all: op=concat in=a,b", "logit: op=linear in=all width=1"});
    return lookups;
  };
  set_graph(experiment,
            with_rest({"a: op=lookup table=user in=two", "b: op=lookup table=item in=one"}));
  set_graph(twin, with_rest({"x: op=dense", "wa: op=slice in=x from=0 width=9",
                             "wb: op=slice in=x from=9 width=9",
                             "a: op=lookup table=user in=two weights=wa",
                             "b: op=lookup table=item in=one weights=wb"}));
  expect_matches_twin(experiment, twin);
}

TEST(TableOptions, WeightedIdsCrossWithIdsThatTheModelComputes) {
  Experiment experiment = with_unsplit_state();
  weigh_ids(experiment, 1);
  Experiment twin = experiment;
  std::vector<std::string> lines{"x: op=dense",
                                 "w: op=slice in=x from=3 width=3",
                                 "score: op=linear in=w width=1",
                                 "level: op=bucketize in=score boundaries=-0.2,0,0.2",
                                 "seen: op=ids column=seen",
                                 "pairs: op=cross_ids in=level,seen",
                                 "late: op=lookup table=user in=pairs",
                                 "all: op=concat in=late,score",
                                 "logit: op=linear in=all width=1"};
  set_graph(experiment, lines);
  lines[6] += " weights=w";
  set_graph(twin, lines);
  expect_matches_twin(experiment, twin);
}

TEST(TableOptions, BuiltInModelsReadAWeightOfTwoAsTheIdTwice) {
  Experiment experiment = with_unsplit_state();
  experiment.model.type = ModelType::deepfm;
  Experiment twin = experiment;
  experiment.schema.features[0].weights = 4;
  for (std::size_t s = 0; s < twin.samples.size(); ++s) {
    auto& bags = experiment.samples[s].bags;
    bags.emplace_back(bags[0].size(), std::bit_cast<std::uint32_t>(2.F));
    std::ranges::copy(bags[0], std::back_inserter(twin.samples[s].bags[0]));
  }
  expect_matches_twin(experiment, twin);
  const Graph graph = trace_model(experiment.model, experiment.schema, experiment.tables);
  for (const Node& node : graph.nodes) EXPECT_TRUE(!node.is_lookup() || graph.is_hoisted(node));
}

TEST(TableOptions, ThePlannerCountsStateGradientsAndWeights) {
  Experiment plain = small_dlrm(6);
  plain.shard_all(Sharding::row_wise);
  const double bytes = forecast_of(plain, &RankForecast::table_bytes);
  const double sent = forecast_of(plain, &RankForecast::sent_bytes);
  constexpr double user_rows = 23, ids_that_cross = 8 / 2.0, vector_bytes = 6 * sizeof(float);

  Experiment own = plain;
  own.tables[0].optimizer = {OptimizerType::adam};
  EXPECT_EQ(forecast_of(own, &RankForecast::table_bytes) - bytes, user_rows * (2 * 6 - 1) * 4);

  Experiment frozen = plain;
  for (TableSpec& table : frozen.tables) table.is_frozen = true;
  EXPECT_EQ(bytes - forecast_of(frozen, &RankForecast::table_bytes), (23 + 11 + 2) * 4);
  constexpr double another_groups_headers = 2 * 16;
  EXPECT_NEAR(sent - forecast_of(frozen, &RankForecast::sent_bytes),
              4 * ids_that_cross * vector_bytes - another_groups_headers, 1e-6);

  Experiment weighted = plain;
  weighted.schema.features[0].weights = 4;
  EXPECT_NEAR(forecast_of(weighted, &RankForecast::sent_bytes) - sent,
              ids_that_cross * sizeof(float) + another_groups_headers, 1e-6);
}

}  // namespace
}  // namespace sparsedist::testing
