#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

class Cache : public DataTest {
 protected:
  bool converts() const { return open().notes.back().starts_with("converted"); }
};

TEST_F(Cache, IsReusedUntilTheInputOrItsReadingChanges) {
  train_on(counting(9));
  EXPECT_TRUE(converts());
  spec.features[0].rows = 99;
  spec.dense[0].transform = DenseTransform::log;
  spec.holdout = 0.1;
  EXPECT_FALSE(converts());

  spec.features[0].ids = IdKind::index;
  EXPECT_TRUE(converts());
  spec.label.at_least = 1;
  EXPECT_TRUE(converts());
  spec.missing = {{"x", {"0.0"}}};
  EXPECT_TRUE(converts());
  train_on(counting(9, 1));
  EXPECT_TRUE(converts());
  spec.features[0].rows = 9;
  EXPECT_TRUE(mentions(refusal(), {"id 9 is outside"}));
}

TEST_F(Cache, ADamagedFileIsConvertedAgain) {
  const auto clean = samples_of(counting(1000));
  const auto cached = std::filesystem::directory_iterator(folder / "cache")->path();
  const std::string good = content_of(cached);
  const auto flipped = [&](std::size_t at) {
    return std::string(good).replace(at, 1, 1, good[at] ^ 1);
  };
  for (const std::string& damaged : {good.substr(0, 5000), flipped(9), flipped(3000),
                                     flipped(good.size() - 30), flipped(good.size() - 10)}) {
    write("cache/" + cached.filename().string(), damaged);
    EXPECT_TRUE(converts());
    EXPECT_EQ(samples(), clean);
  }
}

TEST_F(Cache, DamageDuringARunIsNeverTrainedOn) {
  train_on(counting(1000));
  const Data data = open();
  const auto cached = std::filesystem::directory_iterator(folder / "cache")->path();
  write("cache/" + cached.filename().string(), content_of(cached).replace(3000, 8, "damaged!"));
  EXPECT_TRUE(mentions(message_of<Error>([&] {
                         drain(*training_batches(data, {999, 0, 0, 1}));
                       }),
                       {".pack", "is damaged"}));
  test_world().barrier();
  EXPECT_TRUE(converts());
}

TEST_F(Cache, HoldsRowsWiderThanAPage) {
  spec.features[0].split = "|";
  std::string text = "y,x,id\n";
  const auto size_of_bag = [](std::int64_t row) { return row % 7 == 0 ? 30'000 + row : row % 3; };
  for (int row = 0; row < 60; ++row) {
    text += "1,2,";
    for (int k = 0; k < size_of_bag(row); ++k) text += fmt::format("{}|", 70'000 + row);
    text += '\n';
  }
  const auto found = samples_of(text);
  ASSERT_EQ(found.size(), 60U);
  for (const Sample& sample : found) {
    EXPECT_TRUE(sample.bags[0] ==
                std::vector<std::uint64_t>(size_of_bag(sample.row), 70'000 + sample.row));
  }
}

TEST_F(Cache, AFailureLeavesNothing) {
  EXPECT_TRUE(mentions(refusal_of(counting(9) + "bad\n"), {"in.csv:11:"}));
  EXPECT_TRUE(std::filesystem::is_empty(folder / "cache"));

  spec.cache = folder / "in.csv/cache";
  EXPECT_TRUE(mentions(message_of<Error>([&] { open(); }), {"in.csv/cache", "cannot create"}));
}

TEST_F(Cache, TheFingerprintFollowsTheContentAlone) {
  train_on("y,x,id\n1,2,3\n0,4,5\n");
  const std::string fingerprint = open().fingerprint;
  spec.train = {{write("moved.gz", compressed("x;y;id\r\n2.0;1;3\r\n4;0;5", "gzip"))}};
  EXPECT_EQ(open().fingerprint, fingerprint);
  for (const char* rows :
       {"0,4,5\n1,2,3", "0,2,3\n0,4,5", "1,2,3\n0,,5", "1,2,\n0,4,5", "1,2,3\n0,4,6"}) {
    train_on(std::string("y,x,id\n") + rows);
    EXPECT_NE(open().fingerprint, fingerprint) << rows;
  }
}

TEST_F(Cache, HoldsMoreFilesThanStayOpen) {
  for (int i = 0; i < 210; ++i) write(fmt::format("part{}.csv", i), counting(2, 2 * i));
  spec.train = {{folder / "part*.csv"}};
  const auto batch = global_batches(training_batches(open(), {1000, 0, 0, 1}))[0];
  EXPECT_EQ(batch.size(), 420U);
  for (const Sample& sample : batch) EXPECT_EQ(sample.dense[0], sample.row);
}

}  // namespace
}  // namespace sparsedist
