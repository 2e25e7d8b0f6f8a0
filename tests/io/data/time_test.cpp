#include <numeric>
#include <random>

#include "io/data/read/time_text.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

TEST(TimeText, ReadsIsoDates) {
  constexpr double day = 1706659200;
  EXPECT_EQ(to_time("2024-01-31"), day);
  EXPECT_EQ(to_time("2024/1/31"), day);
  EXPECT_EQ(to_time("2024-01-31 09:30"), day + 34200);
  EXPECT_EQ(to_time("2024-01-31T09:30:15.25Z"), day + 34215.25);
  EXPECT_EQ(to_time("2024-01-31T01:00:00+01:00"), day);
  EXPECT_EQ(to_time("2024-01-30 18:30:00 -0530"), day);
  EXPECT_EQ(to_time("1969-12-31 23:59:59 UTC"), -1);
  for (const char* text : {"", "20240131", "2023-02-29", "2024-13-01", "01/02/2024", "2024-01/31",
                           "2024-01-31 9", "2024-01-31 09:61", "2024-01-31 09:30 PM"})
    EXPECT_EQ(to_time(text), std::nullopt) << text;
}

class TimeHoldout : public DataTest {
 protected:
  TimeHoldout() {
    spec.time = "t";
    spec.holdout = 0.3;
    spec.holdout_by = HoldoutBy::time;
  }

  std::vector<std::int64_t> held_rows() const {
    return rows_of(joined(global_batches(evaluation_batches(open(), {1000}))));
  }
};

TEST_F(TimeHoldout, IsWhatAStableSortPutsLast) {
  std::mt19937 random(1);
  for (const auto& [rows, distinct] : {std::pair{3, 9}, {640, 1}, {5000, 7}, {9001, 1 << 30}}) {
    std::vector<double> times(rows);
    std::array<std::string, 2> files{"y,x,id,t\n", "y,x,id,t\n"};
    for (int i = 0; i < rows; ++i) {
      times[i] = 0.25 * (random() % distinct) - 1;
      files[i > rows / 3] += fmt::format("1,{},1,{}\n", i, times[i]);
    }
    spec.train = {{write("a.csv", files[0])}, {write("b.csv", files[1])}};
    std::vector<std::int64_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::int64_t row) { return times[row]; });
    const auto cut = order.end() - std::llround(0.3 * rows);
    std::sort(order.begin(), cut);
    std::sort(cut, order.end());
    EXPECT_EQ(held_rows(), std::vector(cut, order.end())) << rows;
    EXPECT_EQ(rows_of(samples()), std::vector(order.begin(), cut)) << rows;
  }
}

TEST_F(TimeHoldout, TakesDatesThatMayAlsoBeAFeature) {
  const std::string text =
      "y,x,id,t\n1,1,1,1970-01-02\n0,2,2,1970-01-03T00:00Z\n1,3,3,1970/01/01\n";
  for (const bool is_feature : {false, true}) {
    spec.format = DataFormat::csv;
    if (is_feature) spec.dense = {{"t", DenseTransform::quantile}};
    EXPECT_EQ(samples_of(text)[0].dense[0], is_feature ? 86400 : 1);
    EXPECT_EQ(held_rows(), std::vector<std::int64_t>{1});
    train_on_converted();
    EXPECT_EQ(held_rows(), std::vector<std::int64_t>{1});
  }
}

TEST_F(TimeHoldout, NeedsEveryTimeAndNoticesAChange) {
  const std::string top = "y,x,id,t\n1,1,1,5\n1,1,1,6\n0,2,2,";
  EXPECT_TRUE(mentions(refusal_of(top + "\n"), {"in.csv:4: column 't'", "time is missing"}));
  EXPECT_TRUE(mentions(refusal_of(top + "01/02/2024\n"), {"in.csv:4", "nor a date"}));
  const std::string before = (train_on(top + "1\n"), open().fingerprint);
  EXPECT_NE((train_on(top + "9\n"), open().fingerprint), before);
  spec.holdout = 0;
  EXPECT_EQ(samples_of(counting(3)).size(), 3U);
}

}  // namespace

}  // namespace sparsedist
