// Several tasks, their models, batch norm and the penalties, against the float64 reference.

#include <random>

#include "lib/kernels/kernel_set.hpp"
#include "lib/metrics/calibration_fit.hpp"
#include "lib/models/models.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

using enum TaskType;

const std::vector<TaskSpec> kinds_of_task = {
    {.name = "bought", .weight = 0.5, .mean = 0.3},
    {.name = "watched", .type = rate},
    {.name = "stars", .type = regression, .weight = 2, .mean = 3, .deviation = 1.5},
    {.name = "spent", .type = regression, .loss = RegressionLoss::huber, .mean = 2},
    {.name = "visits", .type = regression, .loss = RegressionLoss::poisson, .mean = 2.5},
    {.name = "kind", .type = multiclass, .classes = {"a", "b", "c"}}};

/// 17 samples leave one for every third step, and so none for most ranks. A third of the targets
/// are missing, and for the first task all those of the second batch.
Experiment with_tasks(const std::vector<TaskSpec>& tasks, ModelType type = ModelType::dlrm) {
  Experiment experiment = small_dlrm(4);
  experiment.schema.dense[0] = {.name = "a",
                                .transform = DenseTransform::quantile,
                                .knots = {-2.5, -1, 0, 2},
                                .ranks = {0.1, 0.3, 0.5, 0.9},
                                .missing = 0.1};
  experiment.draw_samples(17);
  experiment.steps = 4;
  experiment.model.type = type;
  experiment.model.experts = {{4}, 2, 1, 2};
  std::mt19937 random(1);
  for (TaskSpec task : tasks) {
    task.column = static_cast<int>(experiment.samples[0].dense.size());
    experiment.schema.tasks.push_back(task);
    for (int row = 0; Sample & sample : experiment.samples) {
      const int values = task.type == binary ? 2 : task.type == multiclass ? 3 : 6;
      const double target = static_cast<double>(random() % values) / (task.type == rate ? 5 : 1);
      const bool is_missing = random() % 3 == 0 || (task.column == 3 && row / 8 == 1);
      sample.dense.push_back(is_missing ? NAN : target);
      sample.weight = 0.5F + static_cast<float>(row++ % 3);
    }
  }
  return experiment;
}

TEST(Tasks, EachLossMatchesTheReferenceOnItsOwn) {
  for (const TaskSpec& task : kinds_of_task) {
    SCOPED_TRACE(task.name);
    Experiment experiment = with_tasks({task});
    experiment.schema.tasks.erase(experiment.schema.tasks.begin());
    expect_matches_reference(experiment);
  }
}

TEST(Tasks, EachModelLearnsAllAtOnceUnderEachShardingAndSchedule) {
  using enum ModelType;
  constexpr std::array shardings{Sharding::table_wise, Sharding::row_wise, Sharding::data_parallel,
                                 Sharding::column_wise, Sharding::table_row_wise};
  constexpr std::array schedules{"base", "sparse_dist", "fused", "semi_sync"};
  for (int i = 0; const ModelType type : {dlrm, dcnv2, deepfm, pnn, mmoe, ple}) {
    SCOPED_TRACE(name_of(type));
    Experiment experiment = with_tasks(kinds_of_task, type);
    experiment.shard_all(shardings[i % shardings.size()]);
    experiment.optimizers = {{OptimizerType::sgd, 0.05}, {OptimizerType::sgd, 0.05}};
    experiment.pipeline.schedule = named_schedule(schedules[i % schedules.size()]);
    experiment.pipeline.stale_after = 1;
    experiment.model.wide = i % 2 == 1;
    experiment.model.copies = i % 3 == 2 ? 2 : 1;
    experiment.model.bins = i % 3 * 8;
    experiment.model.dropout = i++ > 3 ? 0.25 : 0;
    expect_matches_reference(experiment);
  }
}

TEST(Tasks, BatchNormIsOverAllRanksSamples) {
  for (const auto& [type, schedule] : {std::pair{ModelType::dlrm, "sparse_dist"},
                                       {ModelType::pnn, "semi_sync"},
                                       {ModelType::mmoe, "fused"}}) {
    SCOPED_TRACE(name_of(type));
    Experiment experiment = with_tasks({kinds_of_task[2]}, type);
    // The last batch has two samples.
    experiment.samples.push_back(experiment.samples[3]);
    experiment.model.batch_norm = true;
    experiment.optimizers = {{OptimizerType::sgd, 0.01, 0.1}, {OptimizerType::sgd, 0.01}};
    experiment.pipeline.schedule = named_schedule(schedule);
    experiment.pipeline.stale_after = 1;
    const Outcome actual = train(experiment);
    if (test_world().is_root())
      expect_close(actual, Reference(experiment, actual.before).train(), 1e-4, 3e-3);
  }
}

TEST(Tasks, BatchNormTakesABatchOfOne) {
  Experiment experiment = with_tasks({});
  experiment.model.batch_norm = true;
  experiment.optimizers = {{OptimizerType::sgd, 0.01}, {OptimizerType::sgd, 0.01}};
  expect_matches_reference(experiment);
}

TEST(Tasks, DampingAndPenaltiesMatchTheReferenceUnderEachKernelSet) {
  for (const KernelSet set : available_kernel_sets()) {
    kernel_set() = set;
    for (const bool has_numbers : {true, false}) {
      Experiment experiment = with_tasks({}, ModelType::pnn);
      if (!has_numbers) experiment.schema.dense.clear();
      experiment.draw_samples(17);
      experiment.steps = 8;
      experiment.model.bottom.clear();
      experiment.model.wide = true;
      experiment.shard_all(has_numbers ? Sharding::row_wise : Sharding::data_parallel);
      experiment.optimizers = {.dense = {OptimizerType::adam, 0.01, 0, 0.1},
                               .tables = {OptimizerType::rowwise_adagrad, 0.1, 0, 2, 0.5},
                               .batch = 8,
                               .steps_per_epoch = 3};
      experiment.tables[1].wide_optimizer = {OptimizerType::rowwise_adagrad, 0.2, 0, 0, 3};
      expect_matches_reference(experiment);
    }
  }
}

TEST(Tasks, ThePenaltyComesNearRidgeRegressionOnNoisyTargets) {
  Experiment experiment;
  experiment.schema = {{}, {{"t", "t"}}, {{.name = "y", .type = regression, .column = 0}}};
  experiment.tables = {{"t", 2, 1}};
  experiment.model = {.type = ModelType::custom, .graph = custom_graph({"y: op=lookup table=t"})};
  // Each id's targets have the mean 1.
  for (int row = 0; row < 10; ++row)
    experiment.samples.push_back({.dense = {row % 2 ? 5.0 : -3.0}, .bags = {{row < 2 ? 0U : 1U}}});
  experiment.batch = 1;
  experiment.steps = 400;
  experiment.optimizers = {
      .tables = {OptimizerType::rowwise_adagrad, 0.2, 0, 0, 3}, .batch = 1, .steps_per_epoch = 10};
  const std::vector<double> weights = train(experiment).after.at("/tables/t/weights");
  EXPECT_NEAR(weights[0], 2.0 / (2 + 3), 0.15);
  EXPECT_NEAR(weights[1], 8.0 / (8 + 3), 0.15);
  EXPECT_LT(weights[0], weights[1] - 0.1);
}

TEST(Tasks, ACalibrationChangesTheOutputsButNotTheTraining) {
  Experiment experiment = with_tasks({});
  std::vector<float> outputs;
  experiment.pipeline.on_step = [&](const StepReport& done) {
    outputs.insert(outputs.end(), done.outputs.begin(), done.outputs.end());
  };
  const Outcome plain = train(experiment);
  const std::vector<float> logits = std::exchange(outputs, {});
  experiment.model.calibration["prediction"] = {0.5, -1};
  expect_same_bits(train(experiment), plain);
  for (std::size_t i = 0; i < logits.size(); ++i)
    EXPECT_NEAR(outputs.at(i), logits[i] / 2 - 1, 1e-6);
}

TEST(Tasks, AFittedCalibrationHasTheTrueSlopeAndKeepsTheMean) {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  std::vector<CurvePoint> curve;
  for (int logit = -6; logit < 2; ++logit)
    curve.push_back({3, sigmoid(logit), sigmoid(0.6 * logit + 0.7)});
  const Calibration line = fit_calibration(curve, 1e9);
  EXPECT_NEAR(line.slope, 0.6, 1e-5);
  double change = 0;
  for (int logit = -6; logit < 2; ++logit)
    change += sigmoid(line.slope * logit + line.shift) - sigmoid(logit);
  EXPECT_NEAR(change, 0, 1e-9);
  EXPECT_GT(fit_calibration(curve, 10).slope, 0.9);
}

TEST(Tasks, Bf16StaysNearFp32) {
  Experiment experiment = with_tasks(kinds_of_task, ModelType::ple);
  experiment.model.wide = experiment.model.batch_norm = true;
  experiment.optimizers = {{OptimizerType::sgd, 0.002}, {OptimizerType::sgd, 0.002}};
  experiment.steps = 2;
  const Outcome exact = train(experiment);
  experiment.precision = Precision::bf16;
  const Outcome rounded = train(experiment);
  EXPECT_NE(rounded.losses, exact.losses);
  for (std::size_t step = 0; step < exact.losses.size(); ++step)
    EXPECT_NEAR(rounded.losses[step], exact.losses[step], 0.01 * exact.losses[step]);
}

TEST(Tasks, ACustomGraphGivesThemSideBySideOrByName) {
  Experiment experiment = with_tasks({kinds_of_task[5]});
  experiment.model = {
      .type = ModelType::custom,
      .graph = custom_graph({"x: op=lookup table=user", "all: op=linear in=x width=4"})};
  const auto trace = [&] {
    return trace_model(experiment.model, experiment.schema, experiment.tables);
  };
  EXPECT_EQ(trace().losses.size(), 2U);

  experiment.model.graph[1].keys["width"] = {"3"};
  EXPECT_NE(error_of(trace).find("the tasks need 4 values side by side, not 3"), std::string::npos);

  experiment.model.graph = custom_graph({"x: op=lookup table=user", "kind: op=linear in=x width=3",
                                         "a: op=linear in=x width=1", "b: op=linear in=x width=1",
                                         "prediction: op=committee in=a,b"});
  const Graph graph = trace();
  EXPECT_EQ(graph.nodes[graph.outputs[1].index].name, "kind");
  EXPECT_EQ(graph.losses.size(), 3U);
}

}  // namespace
}  // namespace sparsedist::testing
