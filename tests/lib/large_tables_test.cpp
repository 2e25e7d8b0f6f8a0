// Collision-free tables, tails, caches and bf16 rows.

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "lib/executor/executor.hpp"
#include "lib/kernels/hash_partition.hpp"
#include "lib/kernels/row_cells.hpp"
#include "lib/pipeline/evaluate.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

constexpr std::array splitting_shardings{Sharding::table_wise, Sharding::row_wise,
                                         Sharding::column_wise, Sharding::table_row_wise};

/// The table `user` is read by two groups of lookups, of which one has learned weights.
Experiment with_many_users(int ids, int samples = 29) {
  Experiment experiment = small_dlrm();
  experiment.tables[0].rows = 4100;
  experiment.optimizers.tables.type = OptimizerType::adagrad;
  experiment.model = {
      .type = ModelType::custom,
      .graph = custom_graph({"u: op=ids column=user", "places: op=position_weights length=3",
                             "weighted: op=lookup table=user in=u weights=places",
                             "plain: op=lookup table=user in=u", "s: op=ids column=seen",
                             "seen: op=lookup table=item in=s", "x: op=dense",
                             "all: op=concat in=weighted,plain,seen,x",
                             "hidden: op=linear in=all width=5 activation=tanh",
                             "logit: op=linear in=hidden width=1"})};
  experiment.draw_samples(samples, 6);
  for (Sample& sample : experiment.samples) {
    for (std::uint64_t& id : sample.bags[0]) id %= ids;
  }
  return experiment;
}

void expect_same_losses(const Outcome& actual, const Experiment& plain) {
  const Snapshot start = snapshot(*build_model(plain));
  if (!test_world().is_root()) return;
  const Outcome expected = Reference(plain, start).train();
  EXPECT_GT(std::abs(expected.losses.back() - expected.losses[expected.losses.size() % 4]), 1e-3);
  for (std::size_t step = 0; step < expected.losses.size(); ++step)
    EXPECT_NEAR(actual.losses.at(step), expected.losses[step], 1e-5) << "step " << step;
}

TEST(CollisionFree, WithRoomItIsATableWithARowForEachId) {
  for (int i = 0; const Sharding sharding : splitting_shardings) {
    SCOPED_TRACE(name_of(sharding));
    Experiment plain = with_many_users(4000);
    plain.pipeline.schedule = named_schedule(std::array{"base", "fused", "sparse_dist"}[i++ % 3]);
    Experiment keyed = plain;
    keyed.tables[0].collision_free = CollisionFreeSpec{.every = 2};
    keyed.tables[0].sharding = sharding;
    expect_same_losses(train(keyed), plain);
  }
}

TEST(CollisionFree, KeysMayDifferInAnyOfTheirBits) {
  Experiment plain = with_many_users(64);
  plain.tables[0].scale = 0;  // since a row's start depends on its key
  Experiment keyed = plain;
  keyed.tables[0].collision_free.emplace();
  keyed.tables[0].sharding = Sharding::row_wise;
  for (Sample& sample : keyed.samples) {
    for (std::uint64_t& id : sample.bags[0]) id = id == 0 ? no_key : ~(std::uint64_t{1} << id);
  }
  expect_same_losses(train(keyed), plain);
}

/// Every sample has key 7, a key that many neighbours share, and some that never return.
Experiment with_drifting_keys(Eviction evict) {
  Experiment experiment = with_many_users(1, 160);
  experiment.steps = 20;
  experiment.tables[0].rows = 50;
  experiment.tables[0].collision_free = {.evict = evict, .every = 2, .partitions = 4};
  for (std::uint64_t row = 0; Sample & sample : experiment.samples) {
    sample.bags[0] = {7, 1000 + row / 16, Random::mix(row + 1) >> 20, (row + 1) << 32};
    ++row;
  }
  return experiment;
}

TEST(CollisionFree, EvictionIsTheSameUnderEachShardingAndSchedule) {
  for (const Eviction evict : {Eviction::lfu, Eviction::lru, Eviction::never}) {
    SCOPED_TRACE(name_of(evict));
    Experiment experiment = with_drifting_keys(evict);
    const Outcome first = train(experiment);
    const std::vector<double>& keys = first.after.at("/tables/user/keys");
    const std::set distinct(keys.begin(), keys.end());
    EXPECT_EQ(distinct.size(), 50);
    EXPECT_TRUE(distinct.contains(7));
    EXPECT_EQ(distinct.contains(1009), evict != Eviction::never);
    EXPECT_EQ(distinct.contains(1000), evict != Eviction::lru);

    for (int i = 0; evict == Eviction::lfu && i < 4; ++i) {
      experiment.tables[0].sharding = splitting_shardings[i];
      experiment.pipeline = {named_schedule(schedule_names()[i]), 100};
      const Outcome other = train(experiment);
      expect_close(other, first);
      for (const char* array : {"keys", "uses", "probes", "waiting", "partitions"}) {
        const std::string path = std::string("/tables/user/") + array;
        EXPECT_TRUE(other.after.at(path) == first.after.at(path)) << path;
      }
    }
  }
}

TEST(CollisionFree, CountsHalveWhileKeysContend) {
  Experiment experiment = with_drifting_keys(Eviction::lfu);
  experiment.steps = 34;
  const Snapshot after = train(experiment).after;
  const std::vector<double>& keys = after.at("/tables/user/keys");
  const double word = after.at("/tables/user/uses").at(std::ranges::find(keys, 7) - keys.begin());
  // Seen 16 times in the first step, and then in each.
  EXPECT_EQ(word, RowUse::of((16 + 31 + 1) / 2 + 2, 34).word);
}

TEST(CollisionFree, AStaleLookupChangesNoKey) {
  Experiment experiment = with_drifting_keys(Eviction::lru);
  experiment.tables[0].collision_free->every = 7;
  const Outcome exact = train(experiment);
  experiment.pipeline = {named_schedule("semi_sync"), 0};
  const Outcome stale = train(experiment);
  EXPECT_NE(stale.losses, exact.losses);
  for (const char* path : {"/tables/user/keys", "/tables/user/uses"})
    EXPECT_TRUE(stale.after.at(path) == exact.after.at(path)) << path;
}

TEST(CollisionFree, AKeyWaitsUntilItIsSeenOftenEnough) {
  Experiment experiment = with_drifting_keys(Eviction::lfu);
  experiment.tables[0].collision_free->min_count = 17;  // two lookups count each id
  const Snapshot after = train(experiment).after;
  std::set<double> expected{7, static_cast<double>(no_key)};
  for (int key = 1000; key < 1010; ++key) expected.insert(key);
  EXPECT_EQ(std::set(after.at("/tables/user/keys").begin(), after.at("/tables/user/keys").end()),
            expected);
}

TEST(CollisionFree, APartitionAgreesWithAMap) {
  constexpr int rows = 13;
  std::vector<std::uint64_t> keys(rows);
  std::vector<RowUse> uses(rows);
  std::vector<std::uint32_t> probes(2 * rows), waiting(2 * rows);
  const HashPartition partition({{nullptr, Partitions::of_keys(1, rows, 0)},
                                 keys.data(),
                                 uses.data(),
                                 probes.data(),
                                 waiting.data()},
                                0);
  std::map<std::uint64_t, std::uint32_t> expected;
  std::mt19937_64 random(0);
  for (int turn = 0; turn < 3000; ++turn) {
    const std::uint64_t key = random() % 60;
    ASSERT_EQ(partition.find(key), expected.contains(key) ? expected[key] : HashPartition::nowhere);
    if (expected.contains(key)) continue;
    const std::uint32_t row = expected.size() < rows ? expected.size() : random() % rows;
    if (expected.size() == rows) {
      expected.erase(keys[row]);
      partition.unlink(row);
    }
    partition.seat(key, expected[key] = row, RowUse::of(1, turn));
  }
}

TEST(Tail, AnIdTakesWhatItHasLearnedToItsOwnRow) {
  Experiment plain = with_many_users(40);
  plain.tables[0].scale = 0;
  plain.optimizers.tables = {OptimizerType::sgd, 0.5};  // which has no state to start afresh
  for (const bool is_pruned : {false, true}) {
    Experiment tailed = plain;
    TableSpec& table = tailed.tables[0];
    table.tail = {4100, table.dim};
    table.sharding = Sharding::row_wise;
    if (is_pruned) table.prune = {200, 3};
    if (!is_pruned) table.collision_free = {.min_count = 6};
    const Outcome outcome = train(tailed);
    expect_same_losses(outcome, plain);
    EXPECT_NE(outcome.after.at("/tables/user/tail"), outcome.before.at("/tables/user/tail"));
  }
}

TEST(Tail, ANarrowOneIsPaddedWithZeros) {
  Experiment plain = with_many_users(40);
  plain.tables[0].scale = 0;
  plain.optimizers.tables.type = OptimizerType::rowwise_adagrad;
  Experiment tailed = plain;
  plain.tables[0].dim = 3;
  plain.model.graph = custom_graph({"ids: op=ids column=user", "u: op=lookup table=user in=ids",
                                    "logit: op=linear in=u width=1"});
  tailed.model.graph =
      custom_graph({"ids: op=ids column=user", "u: op=lookup table=user in=ids",
                    "first: op=slice in=u from=0 width=3", "rest: op=slice in=u from=5 width=3",
                    "all: op=sum in=first,rest", "logit: op=linear in=all width=1"});
  tailed.tables[0].collision_free = {.min_count = 255};
  tailed.tables[0].tail = {400, 3};
  expect_same_losses(train(tailed), plain);
}

/// With a cache that a few steps' rows overflow.
void put_behind_cache(Experiment& experiment, Store store) {
  for (TableSpec& table : experiment.tables) {
    table.store = store;
    table.cache_rows = 1;
    table.least_cache_rows = 45;
  }
}

TEST(Cache, ChangesNoBit) {
  using enum OptimizerType;
  for (int i = 0; i < 10; ++i) {
    SCOPED_TRACE(i);
    Experiment experiment = with_many_users(300, 64);
    TableSpec& table = experiment.tables[0];
    table.rows = 300;
    table.dim = i % 2 == 0 ? 8 : 5;
    table.precision = i % 3 == 1 ? Precision::bf16 : Precision::fp32;
    table.sharding = i % 5 == 4 ? Sharding::data_parallel : splitting_shardings[i % 5];
    if (i == 5 || i == 6) table.prune = {140, 3};
    if (i == 7 || i == 8) table.collision_free = {.every = 2, .partitions = 4};
    if (i == 7 || i == 8) table.rows = 90;
    if (i == 6 || i == 8) table.tail = {20, 2};
    experiment.tables[1].is_frozen = i == 3;
    experiment.optimizers.tables.type =
        std::array{rowwise_adagrad, sgd, adam, adagrad, adam}[i % 5];
    experiment.pipeline = {named_schedule(schedule_names()[(i + 1) % 4]), 0};
    experiment.steps = 12;
    const auto evaluate_midway = [&](Pipeline& pipeline, Model& model) {
      if (model.steps() != 5) return;
      pipeline.flush();
      SampleSource source(experiment);
      evaluate(model, source);
    };
    const Outcome resident = train(experiment, evaluate_midway);
    experiment.pipeline.inspect = [](StepTasks&, Executor& executor) {
      executor.delay = [random = std::mt19937_64(test_world().rank())](const Task&) mutable {
        return random() % 2 != 0;
      };
    };
    for (const Store store : {Store::host, Store::disk}) {
      put_behind_cache(experiment, store);
      expect_same_bits(train(experiment, evaluate_midway), resident);
    }
  }
}

TEST(Cache, OneThatIsTooSmallSaysWhatItNeeds) {
  if (test_world().size() > 1) return;  // one rank alone would fail
  Experiment experiment = with_many_users(300);
  experiment.steps = 1;
  std::set<std::uint64_t> ids;
  for (const Sample& sample : std::span(experiment.samples).first(experiment.batch))
    ids.insert(sample.bags[0].begin(), sample.bags[0].end());
  experiment.tables[0].store = Store::host;
  experiment.tables[0].cache_rows = std::ssize(ids);
  train(experiment);
  experiment.tables[0].cache_rows -= 3;
  EXPECT_NE(error_of([&] { train(experiment); }).find(fmt::format("cache_rows of {},", ids.size())),
            std::string::npos);
}

TEST(Bf16Tables, RoundingIsRightOnAverage) {
  const Random random(0, "test");
  for (const float value : {1.001F, -0.3F, 2.F}) {
    double sum = 0;
    for (std::uint32_t i = 0; i < 100'000; ++i) {
      const float rounded = round_at_random(value, random.uniform(i));
      ASSERT_EQ(rounded, float{Bf16(rounded)});
      ASSERT_LT(std::abs(rounded / value - 1), 0x1p-7);
      sum += rounded;
    }
    EXPECT_NEAR(sum / 100'000, value, 3e-5);
  }
}

TEST(Bf16Tables, FollowFp32AndRoundAlikeUnderEachSharding) {
  Experiment experiment = with_many_users(40);
  const Outcome exact = train(experiment);
  experiment.tables[0].precision = Precision::bf16;
  const Outcome first = train(experiment);
  EXPECT_NE(first.losses, exact.losses);
  for (std::size_t step = 0; step < exact.losses.size(); ++step)
    EXPECT_NEAR(first.losses[step], exact.losses[step], 2e-3);
  for (const Sharding sharding :
       {Sharding::row_wise, Sharding::column_wise, Sharding::data_parallel}) {
    experiment.tables[0].sharding = sharding;
    const std::vector<double> weights = train(experiment).after.at("/tables/user/weights");
    int differing = 0;  // another order of sums may tip a rounding, but other noise would tip most
    for (std::size_t i = 0; i < weights.size(); ++i)
      differing += weights[i] != first.after.at("/tables/user/weights")[i];
    EXPECT_LT(differing, 15) << name_of(sharding);
  }
}

}  // namespace
}  // namespace sparsedist::testing
