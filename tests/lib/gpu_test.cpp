// What only the doubles can show of the GPU's code: its calls, and its answers to refusals.

#include <gtest/gtest.h>

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/limits.hpp"
#include "lib/kernels/parameters.hpp"
#include "mpi/cuda_check.hpp"
#include "tests/doubles/cublaslt_double.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

struct Products : ::testing::Test {
  void SetUp() override { doubles::products = {}; }
  void TearDown() override { doubles::cublaslt_refuses.clear(); }

  static Experiment dcnv2() {
    Experiment experiment = small_dlrm();
    experiment.model.type = ModelType::dcnv2;
    experiment.optimizers = {{OptimizerType::sgd, 0.02}, {OptimizerType::sgd, 0.02}};
    experiment.steps = 2;
    return experiment;
  }

  static void expect_both_precisions_match(Experiment experiment) {
    expect_matches_reference(experiment);
    experiment.precision = Precision::bf16;
    const Outcome rounded = train(experiment);
    if (test_world().is_root())
      expect_close(rounded, Reference(experiment, rounded.before).train(), 0.02, 0.15);
  }
};

TEST_F(Products, AreFusedAndAlignedThoughTheLayersWidthsAreOdd) {
  expect_both_precisions_match(dcnv2());
  EXPECT_GT(doubles::products.fused, 0);
  EXPECT_EQ(doubles::products.misaligned, 0);
}

TEST_F(Products, FallBackOnEveryKindOfRefusal) {
  for (const std::string refused : {"epilogues", "late", "everything"}) {
    SCOPED_TRACE(doubles::cublaslt_refuses = refused);
    doubles::products = {};
    expect_both_precisions_match(dcnv2());
    EXPECT_EQ(doubles::products.fused, 0);
    EXPECT_EQ(doubles::products.plain == 0, refused == "everything");
  }
}

TEST_F(Products, WithASideOfOneNeverReachTheLibrary) {
  Experiment narrow = dcnv2();
  narrow.model = {
      .type = ModelType::custom,
      .graph = custom_graph({"ids: op=ids column=user", "user: op=lookup table=user in=ids",
                             "one: op=linear in=user width=1",
                             "wide: op=linear in=one width=40 activation=relu",
                             "logit: op=linear in=wide width=1"})};
  narrow.draw_samples(100);
  narrow.batch = 100;
  expect_both_precisions_match(narrow);
  Experiment single = dcnv2();
  single.batch = 1;
  expect_both_precisions_match(single);
  EXPECT_EQ(doubles::products.fused + doubles::products.plain, 0);
}

// The launches are recorded and never run, so the shard needs no memory.
TEST(Launches, AShardOf2To32CellsIsSplit) {
  const OwnedStream stream;
  const Matrix shard{nullptr, std::int64_t{1} << 29, 128, 128};
  cudaStreamBeginCapture(native(stream.get()), cudaStreamCaptureModeThreadLocal);
  initialize(stream.get(), shard, {Initializer::Kind::uniform, 1}, {});
  fill(stream.get(), shard, 0);
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(native(stream.get()), &graph), cudaSuccess);
  cudaGraphDestroy(graph);
}

/// MLPerf's layers and tables, but narrow.
Experiment narrow_mlperf() {
  Experiment experiment;
  experiment.schema.dense.resize(13);
  for (int t = 0; t < 26; ++t) {
    experiment.tables.push_back({std::to_string(t), 5000, 8});
    experiment.schema.features.push_back({std::to_string(t), std::to_string(t)});
  }
  experiment.model = {
      .type = ModelType::dcnv2, .bottom = {16, 16, 8}, .top = {16, 16, 16, 16, 1}, .cross = {3, 8}};
  experiment.optimizers.tables.type = OptimizerType::adagrad;
  experiment.precision = Precision::bf16;
  experiment.draw_samples(40);
  experiment.batch = 40;
  experiment.steps = 100;
  return experiment;
}

TEST(Launches, ADcnv2StepMakesAtMost60OutsideItsGraphs) {
  constexpr int steps = 8;
  const Experiment experiment = narrow_mlperf();
  kernel_limits.tree_bits = 2;  // so 2,000 ids make more levels than 2 million do
  const auto model = build_model(experiment);
  SampleSource source(experiment);
  Pipeline pipeline(*model, source, {});
  const auto run = [&](int count) {
    doubles::counts = {};
    for (int step = 0; step < count; ++step) pipeline.step();
    pipeline.flush();
  };
  run(20);
  run(steps);
  kernel_limits = {};
  const doubles::Counts counts = doubles::counts;
  if (test_world().is_root()) {
    fmt::print("a step: {} launches, {} of them graphs; {} copies; {} events\n",
               counts.launches / steps, counts.graph_launches / steps, counts.copies / steps,
               counts.events / steps);
  }
  EXPECT_LE(counts.launches, 60 * steps);
  EXPECT_EQ(counts.graph_launches, 4 * steps);
  EXPECT_EQ(counts.recordings, 0);
}

// Each of these differs from step to step, and so must not be frozen in a graph.
TEST(Graphs, ReplayedStepsFollowDropoutBatchSizesAndLearningRates) {
  Experiment experiment = small_dlrm();
  experiment.model.dropout = 0.3;
  experiment.optimizers = {{OptimizerType::sgd, 0.1}, {OptimizerType::sgd, 0.1}, 25};
  experiment.draw_samples(37);
  experiment.steps = 40;
  doubles::counts = {};
  expect_matches_reference(experiment);
  EXPECT_GT(doubles::counts.graph_launches, 40);
}

}  // namespace
}  // namespace sparsedist::testing
