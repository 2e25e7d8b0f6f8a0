// Every team kernel, with 2 to 32 lanes on host threads, against float64. CI also runs this under
// the thread sanitizer.

#include <gtest/gtest.h>

#include "lib/kernels/compact_lookup.hpp"
#include "lib/kernels/limits.hpp"
#include "lib/kernels/upload.hpp"
#include "tests/doubles/kernel_runtime.hpp"
#include "tests/doubles/lane_threads.hpp"
#include "tests/lib/support/attention_case.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/lib/support/small_log.hpp"
#include "tests/lib/support/top_k_case.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

struct Lanes : ::testing::TestWithParam<int> {
  void SetUp() override {
    doubles::lane_count() = GetParam();
    kernel_limits.tree_bits = 2;
  }
  void TearDown() override {
    doubles::lane_count() = usual_lanes;
    kernel_limits = {};
  }

  int usual_lanes = doubles::lane_count();
};

Experiment with_every_team_kernel(int dim) {
  Experiment experiment = small_dlrm(dim);
  experiment.tables[0].sharding = Sharding::row_wise;
  experiment.tables[1].sharding = Sharding::table_row_wise;
  experiment.tables[2].sharding = Sharding::data_parallel;
  experiment.model = {
      .type = ModelType::custom,
      .graph = custom_graph({"u: op=ids column=user", "s: op=ids column=seen",
                             "f: op=ids column=flag", "places: op=position_weights length=3",
                             "user: op=lookup table=user in=u weights=places",
                             "seen: op=lookup table=item in=s", "flag: op=lookup table=flag in=f",
                             "norm: op=layer_norm in=seen", "dots: op=dot in=user,norm,flag",
                             "fm: op=fm in=user,flag", "all: op=concat in=dots,fm",
                             "logit: op=linear in=all width=1"})};
  experiment.optimizers.dense.type = OptimizerType::sgd;
  experiment.steps = 2;
  return experiment;
}

TEST_P(Lanes, TrainingMatchesTheReference) {
  doubles::team_kernels.clear();
  // Misaligned rows, fewer packs than lanes, and more.
  for (const int dim : {35, 16, 136}) {
    SCOPED_TRACE(dim);
    expect_matches_reference(with_every_team_kernel(dim));
  }
  if (!test_world().is_root()) return;
  std::set<std::string> all{"combine_vectors",   "layer_norm",    "layer_norm_backward",
                            "multiply_by_cells", "pair_dots_sum", "pool_rows",
                            "spread_gradients",  "staged_dots",   "staged_dots_backward",
                            "sum_spilled_runs",  "update_rows",   "weight_gradients"};
  if (test_world().size() > 1)
    all.insert({"add_partial_sums", "share_gradients", "update_replica"});
  EXPECT_EQ(doubles::team_kernels, all);
}

TEST_P(Lanes, TrainingInBf16StaysNearTheReference) {
  for (const int dim : {19, 40}) {
    Experiment experiment = with_every_team_kernel(dim);
    experiment.precision = Precision::bf16;
    experiment.optimizers.tables.type = OptimizerType::sgd;
    experiment.steps = 1;
    const Outcome rounded = train(experiment);
    if (test_world().is_root())
      expect_close(rounded, Reference(experiment, rounded.before).train(), 0.01, 0.05);
  }
}

TEST_P(Lanes, AKeyedTableBehindACacheTrainsAsAResidentOne) {
  Experiment experiment = with_every_team_kernel(GetParam() > 8 ? 16 : 35);
  experiment.tables[0].collision_free = {.min_count = 2};
  experiment.tables[0].tail = {5, 4};
  experiment.tables[1].prune = {5, 1};
  experiment.tables[2].precision = Precision::bf16;
  const Outcome resident = train(experiment);
  experiment.tables[0].store = Store::disk;
  experiment.tables[1].store = experiment.tables[2].store = Store::host;
  expect_same_bits(train(experiment), resident);
}

TEST_P(Lanes, CompactRowsArePooled) {
  constexpr int dim = 37;
  std::vector<std::uint8_t> codes(2 * dim);
  for (int i = 0; i < 2 * dim; ++i) codes[i] = 3 * i;
  const auto ids = uploaded<std::int64_t>({2, 5});
  const auto scales = uploaded<float>({0.5, -1, 0.25, 2});
  const auto stored = uploaded(codes);
  const auto index = uploaded<SortedView>({{.ids = ids.data(), .count = 2}});
  const auto table = uploaded<CompactView>({{2, 8, scales.data(), stored.data()}});
  const auto shard = uploaded<ShardView>({{.dim = dim, .compact = table.data()}});
  auto message = uploaded<std::uint32_t>({3, 5, 4, 2});  // one bag, with an id that was not kept
  DeviceBuffer<float> vector(dim);
  const auto segment = uploaded<Segment>({{.shard = shard.data(),
                                           .bag_ends = message.data(),
                                           .rows = message.data() + 1,
                                           .vectors = vector.data(),
                                           .bags = 1,
                                           .ids = 3}});
  const auto keys = uploaded<RouteKeys>({{index.data(), message.data() + 1, 0, 3}});
  find_sorted_rows({}, {keys.data(), 1, 3}, message.data() + 1);
  pool_compact_rows({}, {segment.data(), 1, 1, 3, false, Precision::fp32, RowShapes(dim)});

  PinnedBuffer<float> pooled;
  pooled.assign({}, vector);
  test_world().wait([] { return is_idle({}); });
  for (int c = 0; c < dim; ++c)
    EXPECT_EQ(pooled[c], 0.5 * codes[c] - 1 + 0.25 * codes[dim + c] + 2);
}

TEST_P(Lanes, AttentionMatchesTheReference) {
  if (test_world().size() > 1) return;
  for (const Weighting weighting : {Weighting::softmax, Weighting::silu}) {
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      expect_matches_reference(AttentionCase{.lengths = {34, 0, 1},
                                             .key_width = 19,
                                             .weighting = weighting,
                                             .precision = precision,
                                             .dropout = 0.25,
                                             .distances = 20,
                                             .has_ages = true});
    }
  }
}

TEST_P(Lanes, SequenceModelsMatchTheReference) {
  if (test_world().size() > 1) return;
  for (const ModelType type : {ModelType::din, ModelType::hstu}) {
    Experiment experiment = small_log(type);
    experiment.model.blocks = experiment.steps = 1;
    expect_matches_reference(experiment);
  }
}

TEST_P(Lanes, TopKIsExact) {
  if (test_world().size() == 1) TopKCase(4, 2100, 2).expect_exact(10);
}

INSTANTIATE_TEST_SUITE_P(, Lanes, ::testing::Values(2, 4, 8, 16, 32),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sparsedist::testing
