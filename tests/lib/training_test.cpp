// Whole runs against the float64 reference.

#include <gtest/gtest.h>

#include "lib/kernels/kernel_set.hpp"
#include "lib/kernels/random.hpp"
#include "mpi/collectives.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

constexpr Sharding shardings[] = {Sharding::table_wise, Sharding::row_wise,
                                  Sharding::data_parallel};

TEST(Training, MatchesTheReferenceUnderEachShardingAndSchedule) {
  for (const Sharding sharding : shardings) {
    for (const char* schedule : {"base", "sparse_dist"}) {
      SCOPED_TRACE(std::string(name_of(sharding)) + ", " + schedule);
      Experiment experiment = small_dlrm();
      experiment.shard_all(sharding);
      experiment.pipeline.schedule = named_schedule(schedule);
      expect_matches_reference(experiment);
    }
  }
}

TEST(Training, EachTableFollowsItsOwnRule) {
  for (const KernelSet set : available_kernel_sets()) {
    kernel_set() = set;
    for (const Sharding sharding : shardings) {
      SCOPED_TRACE(std::string(name_of(set)) + ", " + name_of(sharding));
      Experiment experiment = small_dlrm();
      experiment.shard_all(sharding);
      experiment.tables[0].optimizer = {OptimizerType::adam, 0.01};
      experiment.tables[2].optimizer = {OptimizerType::sgd, 0.3, 0.1};
      expect_matches_reference(experiment);
    }
  }
}

TEST(Training, MatchesTheReferenceUnderEachOptimiserAndKernelSet) {
  using enum OptimizerType;
  for (const KernelSet set : available_kernel_sets()) {
    kernel_set() = set;
    for (const OptimizerType type : {sgd, adagrad, adam, rowwise_adagrad}) {
      SCOPED_TRACE(std::string(name_of(set)) + ", " + name_of(type));
      Experiment experiment = small_dlrm();
      for (int table = 0; table < 3; ++table)
        experiment.tables[table].sharding = shardings[(table + 1) % 3];
      experiment.optimizers = {{type == rowwise_adagrad ? adagrad : type, 0.02, 0.1},
                               {type, 0.03, 0.2}};
      expect_matches_reference(experiment);
    }
  }
}

TEST(Training, EachModelMatchesTheReference) {
  for (const ModelType type : {ModelType::dlrm, ModelType::dcnv2, ModelType::deepfm}) {
    for (const Sharding sharding : shardings) {
      SCOPED_TRACE(std::string(name_of(type)) + ", " + name_of(sharding));
      Experiment experiment = small_dlrm(sharding == Sharding::row_wise ? 3 : 8);
      experiment.model.type = type;
      experiment.model.dropout = sharding == Sharding::table_wise ? 0.25 : 0;
      experiment.shard_all(sharding);
      expect_matches_reference(experiment);
    }
  }
}

TEST(Training, FollowsWarmUpDecayClippingAndSampleWeights) {
  Experiment experiment = small_dlrm();
  experiment.optimizers = {
      {OptimizerType::sgd, 0.5}, {OptimizerType::sgd, 0.5}, 3, RateDecay{5, 4}, 0.2};
  for (std::size_t i = 0; i < experiment.samples.size(); ++i)
    experiment.samples[i].weight = i % 4 * 0.75F;
  expect_matches_reference(experiment);
}

TEST(Training, NeedsNoDenseColumns) {
  Experiment experiment = small_dlrm();
  experiment.schema.dense.clear();
  experiment.model.bottom.clear();
  experiment.draw_samples(29);
  expect_matches_reference(experiment);
}

TEST(Training, RepeatsItsBits) {
  for (const Sharding sharding : shardings) {
    Experiment experiment = small_dlrm();
    experiment.shard_all(sharding);
    expect_same_bits(train(experiment), train(experiment));
  }
}

TEST(Training, StartsFromValuesThatNoLayoutChanges) {
  Experiment experiment = small_dlrm();
  experiment.shard_all(Sharding::row_wise);
  const Snapshot initial = snapshot(*build_model(experiment));
  const std::vector<double>& user = initial.at("/tables/user/weights");
  for (int i = 0; i < 23 * 8; ++i) {
    EXPECT_EQ(
        user[i],
        Random(experiment.seed, "/tables/user").at(i / 8).symmetric(i % 8, 1 / std::sqrt(23.0)));
  }
  for (const double weight : initial.at("/dense/bottom.1.weight"))
    EXPECT_LT(std::abs(weight), 1 / std::sqrt(6.0));
}

TEST(Training, GradientsMatchFiniteDifferences) {
  for (const ModelType type : {ModelType::dlrm, ModelType::dcnv2, ModelType::deepfm}) {
    Experiment experiment = small_dlrm(4);
    experiment.model.type = type;
    experiment.optimizers = {{OptimizerType::sgd, 1}, {OptimizerType::sgd, 1}};
    experiment.steps = 1;
    const Outcome outcome = train(experiment);
    if (!test_world().is_root()) continue;

    Snapshot moved = outcome.before;
    const auto loss_at = [&](double& weight, double shift) {
      const double original = std::exchange(weight, weight + shift);
      Variables variables;
      tape.clear();
      const double loss = reference_loss(experiment, 0, moved, moved, variables).value;
      weight = original;
      return loss;
    };
    for (auto& [path, weights] : moved) {
      for (std::size_t i = 0; i < weights.size(); i += weights.size() / 5 + 1) {
        const double slope = (loss_at(weights[i], 1e-6) - loss_at(weights[i], -1e-6)) / 2e-6;
        EXPECT_NEAR(weights[i] - outcome.after.at(path)[i], slope, 1e-6) << path << '[' << i << ']';
      }
    }
  }
}

// 17 samples in batches of 8 leave one for the last step, and none for most ranks.
TEST(Training, AveragesTheLastBatchOverItsOwnSamples) {
  for (const Sharding sharding : shardings) {
    Experiment experiment = small_dlrm();
    experiment.draw_samples(17);
    experiment.steps = 6;
    experiment.shard_all(sharding);
    std::vector<std::int64_t> sizes;
    experiment.pipeline.on_step = [&](const StepReport& report) {
      sizes.push_back(report.global_samples);
    };
    expect_matches_reference(experiment);
    EXPECT_EQ(sizes, (std::vector<std::int64_t>{8, 8, 1, 8, 8, 1}));
  }
}

TEST(Training, EmptyBagsTouchNoRow) {
  for (const Sharding sharding : shardings) {
    Experiment experiment = small_dlrm();
    experiment.optimizers.tables = {OptimizerType::adam, 0.1, 0.5};
    experiment.shard_all(sharding);
    experiment.draw_samples(8, 0);
    experiment.steps = 2;
    expect_matches_reference(experiment);
    const Outcome outcome = train(experiment);
    for (const auto& [path, values] : outcome.after) {
      EXPECT_TRUE(!path.starts_with("/tables/") || values == outcome.before.at(path)) << path;
    }
  }
}

TEST(Training, AMeanIsOverTheWholeBagWhenItsRowsLieOnTwoRanks) {
  Experiment experiment;
  experiment.schema.features = {{"t", "t"}};
  experiment.tables = {{"t", 10, 1, Pooling::mean, Sharding::row_wise}};
  experiment.model = {.type = ModelType::custom,
                      .graph = custom_graph({"logit: op=lookup table=t"})};
  experiment.optimizers.tables = {OptimizerType::sgd, 1};
  experiment.samples = {{.label = 1, .bags = {{0, 9}}}};
  experiment.steps = 1;
  const Outcome outcome = train(experiment);

  const std::vector<double>& before = outcome.before.at("/tables/t/weights");
  const double probability = 1 / (1 + std::exp(-(before[0] + before[9]) / 2));
  EXPECT_NEAR(outcome.losses[0], -std::log(probability), 1e-6);
  for (int row = 0; row < 10; ++row) {
    EXPECT_NEAR(outcome.after.at("/tables/t/weights")[row] - before[row],
                row % 9 ? 0 : (1 - probability) / 2, 1e-6);
  }
}

TEST(Training, ReplicasKeepTheSameBits) {
  Experiment experiment = small_dlrm();
  experiment.shard_all(Sharding::data_parallel);
  const auto expect_equal_copies = [](Model& model) {
    for (const StateArray& array : model.state()) {
      ASSERT_EQ(array.parts.size(), 1U);
      std::vector<std::uint32_t> bits(array.parts[0].rows * array.parts[0].columns);
      copy_bytes({}, bits.data(), array.parts[0].data, bits.size() * sizeof(float));
      test_world().wait([] { return is_idle({}); });
      for (const auto& other : all_gather(test_world(), bits)) EXPECT_EQ(other, bits) << array.path;
    }
  };
  expect_equal_copies(*build_model(experiment));
  train(experiment, [&](Pipeline& pipeline, Model& model) {
    if (model.steps() < 10) return;
    pipeline.flush();
    expect_equal_copies(model);
  });
}

TEST(Training, OneSampleThatOverflowsStopsAllRanksAtItsStep) {
  Experiment experiment = small_dlrm();
  experiment.samples[21].dense[0] = 1e300;
  EXPECT_TRUE(error_of([&] { train(experiment); }).find("is not finite at step 3;") !=
              std::string::npos);
}

TEST(Training, Bf16StaysNearTheReference) {
  for (const KernelSet set : available_kernel_sets()) {
    kernel_set() = set;
    for (const ModelType type : {ModelType::dlrm, ModelType::dcnv2, ModelType::deepfm}) {
      SCOPED_TRACE(std::string(name_of(set)) + ", " + name_of(type));
      Experiment experiment = small_dlrm(16);
      experiment.model.type = type;
      experiment.tables[0].sharding = Sharding::row_wise;
      experiment.optimizers = {{OptimizerType::sgd, 0.02}, {OptimizerType::sgd, 0.02}};
      experiment.steps = 3;
      const Outcome exact = train(experiment);
      experiment.precision = Precision::bf16;
      const Outcome rounded = train(experiment);
      EXPECT_NE(rounded.losses, exact.losses);
      expect_close(rounded, exact, 0.02, 0.15);
    }
  }
}

}  // namespace
}  // namespace sparsedist::testing
