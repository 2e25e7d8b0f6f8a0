#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "io/data/load/selection.hpp"
#include "io/data/load/shuffle.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Batches = DataTest;

std::vector<std::int64_t> first_rows(std::int64_t count) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::vector<std::int64_t> sorted(std::vector<std::int64_t> rows) {
  std::ranges::sort(rows);
  return rows;
}

/// The batches that a job of one rank would see.
std::vector<GlobalBatch> on_one_rank(Data data, const TrainingRange& range) {
  data.rank = 0;
  data.ranks = 1;
  return drain(*training_batches(data, range));
}

TEST_F(Batches, UnequalFilesCountEachSampleOnce) {
  spec.train = {{write("a.csv", counting(40))}, {write("b.csv", counting(24, 40))}};
  const auto samples = joined(global_batches(training_batches(open(), {8, 0, 0, 8})));
  EXPECT_EQ(sorted(rows_of(samples)), first_rows(64));
  for (const Sample& sample : samples) EXPECT_EQ(sample.dense[0], sample.row);

  write("b.csv", "");
  const Data data = open();
  EXPECT_TRUE(mentions(data.warnings.at(0), {"b.csv", "no samples"}));
  EXPECT_EQ(sorted(rows_of(joined(global_batches(training_batches(data, {8, 0, 0, 5}))))),
            first_rows(40));

  write("a.csv", "y,x,id\n");
  EXPECT_TRUE(mentions(refusal(), {"a.csv", "b.csv", "no samples to train on"}));
}

TEST_F(Batches, TheLastBatchIsShort) {
  train_on(counting(17));
  spec.eval = {{write("eval.csv", counting(18))}};
  const Data data = open();
  const auto own = drain(*training_batches(data, {8, 0, 0, 3}));
  EXPECT_EQ(own[2].size(), test_world().is_root() ? 1U : 0U);
  const auto evaluated = global_batches(evaluation_batches(data, {8}));
  EXPECT_EQ(evaluated.size(), 3U);
  EXPECT_EQ(rows_of(joined(evaluated)), first_rows(18));
}

TEST_F(Batches, UnshuffledStepsFollowTheFile) {
  train_on(counting(10));
  spec.shuffle = false;
  const auto batches = global_batches(training_batches(open(), {4, 7, 1, 4}));
  EXPECT_EQ(rows_of(joined(batches)), (std::vector<std::int64_t>{4, 5, 6, 7, 8, 9, 0, 1, 2, 3}));
}

TEST_F(Batches, AStepDependsOnlyOnSeedEpochAndStep) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const int rows = 2 + random() % (trial % 2 ? 5000 : 150);
    train_on(counting(rows));
    spec.holdout = trial % 3 ? 0 : 0.3;
    const Data data = open();
    const std::int64_t batch = 1 + rows / 60 + random() % 200;
    const std::int64_t steps = steps_per_epoch(data.train_samples, batch);
    const TrainingRange range{batch, random(), 0, 2 * steps};
    SCOPED_TRACE(fmt::format("{} rows, batch {}", rows, batch));

    const auto batches = global_batches(training_batches(data, range));
    EXPECT_EQ(batches, on_one_rank(data, range));
    const std::int64_t first = random() % range.end_step;
    EXPECT_EQ(on_one_rank(data, {batch, range.seed, first, first + 1})[0], batches[first]);

    const auto epoch_0 = rows_of(joined({batches.begin(), batches.begin() + steps}));
    const auto epoch_1 = rows_of(joined({batches.begin() + steps, batches.end()}));
    EXPECT_EQ(sorted(epoch_0), rows_of(samples()));
    EXPECT_EQ(sorted(epoch_1), sorted(epoch_0));
    if (rows < 20) continue;
    EXPECT_NE(epoch_0, epoch_1);
    EXPECT_NE(epoch_0, rows_of(joined(on_one_rank(data, {batch, range.seed + 1, 0, steps}))));
  }
}

TEST_F(Batches, DataLargerThanTheWindowsKeepsEachSampleWhole) {
  spec = {.format = DataFormat::synthetic,
          .dense = {{"I1"}},
          .features = {{.table = "t", .column = "t", .rows = 1000, .ids_per_sample = 4000}},
          .synthetic = {.samples = 1000, .dense = 1}};
  const auto in_order = samples();
  // A stream gives this batch more samples than its window holds.
  auto shuffled = joined(global_batches(training_batches(open(), {900, 3, 0, 2})));
  std::ranges::sort(shuffled, {}, &Sample::row);
  EXPECT_TRUE(shuffled == in_order);
}

TEST_F(Batches, ReadingWindowsAheadChangesNoBatch) {
  spec = {.format = DataFormat::synthetic,
          .features = {{.table = "t", .column = "t", .rows = 1000, .ids_per_sample = 8000}},
          .synthetic = {.samples = 900, .dense = 1}};
  const Data data = open();
  constexpr int batch = 150, steps = 8;  // through several windows, and into a second epoch
  const auto unbroken = global_batches(training_batches(data, {batch, 3, 0, steps}));
  for (const int step : {2, 5, 7}) {
    const auto afresh = global_batches(training_batches(data, {batch, 3, step, step + 1}));
    EXPECT_TRUE(afresh.at(0) == unbroken.at(step)) << step;
  }
}

TEST_F(Batches, ThreadsChangeNoBatch) {
  spec = {.format = DataFormat::synthetic,
          .dense = {{"I1"}, {"I2"}},
          .features = {{.table = "t", .column = "t", .rows = 100'000, .ids_per_sample = 3},
                       {.table = "u", .column = "u", .rows = 100, .ids_per_sample = 1500}},
          .synthetic = {.samples = 4000, .dense = 2}};
  for (const bool shuffle : {true, false}) {
    spec.shuffle = shuffle;
    Data data = open();
    const TrainingRange range{3300, 5, 0, 3};
    data.loader.count = 1;
    const auto alone = drain(*training_batches(data, range));
    data.loader.count = 5;
    EXPECT_TRUE(drain(*training_batches(data, range)) == alone);
  }
}

TEST_F(Batches, IdsAreNarrowOnlyIfAllOfThemFit) {
  spec.features[0].ids = IdKind::index;
  spec.features[0].rows = std::int64_t{1} << 40;
  for (const std::uint64_t largest : {4'294'967'295ULL, 4'294'967'296ULL}) {
    spec.train = {{write("a.csv", "y,x,id\n0,0,7\n")},
                  {write("b.csv", fmt::format("y,x,id\n1,0,{}\n", largest))}};
    spec.shuffle = false;
    Data data = open();
    data.rank = 0;
    data.ranks = 1;
    Batch batch;
    for (const auto source = training_batches(data, {2, 0, 0, 1}); !source->try_take(batch);)
      continue;
    EXPECT_EQ(batch.narrow_ids.size(), largest >> 32 ? 0 : 2);
    EXPECT_EQ(std::pair(batch.id(0), batch.id(1)), std::pair(std::uint64_t{7}, largest));
  }
}

TEST(Shuffle, WindowsAndBlocksCoverEverySampleOnce) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const std::int64_t count = 1 + random() % 50'000;
    Shuffle shuffle(count, 100 + random() % 20'000, random());
    shuffle.set_epoch(trial);
    std::vector<int> seen(count);
    for (int stream = 0; stream < Shuffle::streams; ++stream) {
      for (Shuffle::Range left; left.end < Shuffle::taken_from(stream, count);) {
        left = shuffle.window_at(stream, left.end);
        ASSERT_LE(left.size(), shuffle.window_size());
        while (left.size() > 0) {
          const auto dealt = shuffle.dealt_to(stream, left);
          for (auto sample = dealt.begin; sample < dealt.end; ++sample) ++seen.at(sample);
          left.begin += dealt.size();
        }
      }
    }
    EXPECT_EQ(std::ranges::count(seen, 1), count);
  }
}

TEST_F(Batches, ASortedFileMixesAsIfFullyShuffled) {
  train_on(counting(30'000));
  // A uniform draw of 256 from 300 users of 100 rows each meets 172 of them.
  for (const auto& batch : global_batches(training_batches(open(), {256, 0, 0, 10}))) {
    std::set<std::int64_t> users;
    for (const Sample& sample : batch) users.insert(sample.row / 100);
    EXPECT_GT(users.size(), 145U);
  }
}

TEST_F(Batches, TheHoldoutIsTheRestOfTheRows) {
  train_on(counting(1000));
  spec.holdout = 0.2;
  const auto held = rows_of(joined(global_batches(evaluation_batches(open(), {64}))));
  EXPECT_NEAR(held.size(), 200, 8);
  EXPECT_LT(held.front(), 64);
  auto all = rows_of(samples());
  all.insert(all.end(), held.begin(), held.end());
  EXPECT_EQ(sorted(all), first_rows(1000));

  const auto capped = rows_of(joined(global_batches(evaluation_batches(open(), {64, 10}))));
  EXPECT_EQ(capped.size(), 10U);
  EXPECT_GT(capped.back(), 800);
  EXPECT_TRUE(std::ranges::includes(held, capped));

  spec.holdout_by = HoldoutBy::tail;
  EXPECT_EQ(rows_of(samples()), first_rows(800));
  const Data data = open({DataUse::evaluation});
  EXPECT_EQ(data.eval_samples, 200);
  EXPECT_EQ(global_batches(evaluation_batches(data, {64}))[0][0].row, 800);
}

TEST(Selection, ARowsSideDoesNotDependOnTheRowsAfterIt) {
  const auto held = [](std::int64_t rows, double fraction) {
    const Selection selection(rows, fraction, HoldoutBy::hash, Selection::Side::holdout);
    std::vector<std::int64_t> found(selection.size());
    for (std::int64_t k = 0; k < selection.size(); ++k) selection.find_rows(k, 1, &found[k]);
    return found;
  };
  for (const double fraction : {0.001, 0.1, 0.5, 0.999}) {
    auto more = held(9000, fraction);
    EXPECT_NEAR(more.size(), 9000 * fraction, 12);
    std::erase_if(more, [](std::int64_t row) { return row >= 5001; });
    EXPECT_EQ(more, held(5001, fraction));
  }
}

TEST_F(Batches, StandardStatisticsComeFromTheTrainingRows) {
  std::string text = "y,x,id,same\n1,,1,0.1\n";
  for (int i = 1; i < 20'000; ++i) text += fmt::format("0,{},1,0.1\n", 1'000'000'000 + i);
  train_on(text);
  spec.dense = {{"x", DenseTransform::standard}, {"same", DenseTransform::standard}};
  spec.holdout = 0.5;
  spec.holdout_by = HoldoutBy::tail;
  auto dense = open().schema.dense;
  EXPECT_NEAR(dense[0].mean, 1e9 + 5000, 1e-4);
  EXPECT_NEAR(dense[0].deviation, std::sqrt((9999.0 * 9999 - 1) / 12), 1e-4);
  EXPECT_EQ(dense[1].mean, 0.1);
  EXPECT_EQ(dense[1].deviation, 1);

  dense[0].mean = 7;
  EXPECT_EQ(open({.fitted = {dense}}).schema.dense[0].mean, 7);
}

TEST_F(Batches, SyntheticIdsFollowAPowerLawAndTellOfTheLabel) {
  spec = {.format = DataFormat::synthetic,
          .dense = {{"I1"}, {"I2"}},
          .features = {{.table = "t", .column = "t", .rows = 1000}},
          .synthetic = {.samples = 20'000, .dense = 2, .zipf = 1}};
  std::map<std::uint64_t, std::pair<int, double>> uses;
  for (const Sample& sample : samples()) {
    ASSERT_EQ(sample.dense.size(), 2U);
    ++uses[sample.bags[0].at(0)].first;
    uses[sample.bags[0][0]].second += sample.label;
  }
  EXPECT_LT(uses.rbegin()->first, 1000U);
  std::vector<std::tuple<int, std::uint64_t, double>> ranked;
  ranked.reserve(uses.size());
  for (const auto& [id, use] : uses) ranked.emplace_back(use.first, id, use.second / use.first);
  std::ranges::sort(ranked, std::greater());
  EXPECT_NEAR(std::get<0>(ranked[0]), 20'000 * std::log(2) / std::log(1001), 150);
  EXPECT_NEAR(std::get<0>(ranked[9]), 20'000 * std::log(1.1) / std::log(1001), 60);

  std::set<std::uint64_t> ids;
  std::set<double> rates;
  for (const auto& [count, id, rate] : std::span(ranked).first(10))
    ids.insert(id), rates.insert(rate);
  EXPECT_GT(*ids.rbegin() - *ids.begin(), 500U);
  EXPECT_GT(*rates.rbegin() - *rates.begin(), 0.3);
}

TEST_F(Batches, AFileTruncatedDuringTrainingIsAnError) {
  train_on(counting(5000));
  Data data = open();
  data.loader.count = 3;
  const auto cached = std::filesystem::directory_iterator(folder / "cache")->path();
  write("cache/" + cached.filename().string(), "");
  EXPECT_TRUE(mentions(message_of<Error>([&] {
                         drain(*training_batches(data, {64, 0, 0, 1}));
                       }),
                       {cached, "is damaged"}));
}

}  // namespace
}  // namespace sparsedist
