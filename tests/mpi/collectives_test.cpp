#include "mpi/collectives.hpp"

#include <gtest/gtest.h>

#include <set>

#include "mpi/record.hpp"
#include "mpi/run_on_ranks.hpp"
#include "tests/test_world.hpp"

namespace sparsedist {
namespace {

struct Nested {
  std::string name = "default";
  std::vector<std::optional<std::string>> notes{"default"};
  std::optional<int> limit = 7;
  std::tuple<int, std::pair<std::string, double>> parts;
  std::array<std::string, 2> pair;
  std::vector<bool> flags;
  std::set<int> ids;
  Record record;

  auto members() { return std::tie(name, notes, limit, parts, pair, flags, ids, record); }
  bool operator==(const Nested&) const = default;
};

TEST(Serialize, RoundTripsNestedValuesOverTheirDefaults) {
  const Nested value{
      "",           {std::nullopt, std::string("a\0b", 3)},
      std::nullopt, {3, {"x", 0.5}},
      {"l", "r"},   {true, false, true},
      {4, 2},       {{"a/b", std::int64_t{1} << 40}, {"c", std::vector{1.5}}, {"d", "text"}}};
  EXPECT_TRUE(deserialize<Nested>(serialize(value)) == value);
}

TEST(Serialize, RefusesBytesOfAnotherLength) {
  Bytes bytes = serialize(Nested{});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(deserialize<Nested>(std::span(bytes).first(size)), std::runtime_error) << size;
  }
  bytes.emplace_back();
  EXPECT_THROW(deserialize<Nested>(bytes), std::runtime_error);
}

TEST(Collectives, BroadcastReachesEveryRankFromEveryRoot) {
  World& world = test_world();
  for (int root = 0; root < world.size(); ++root) {
    std::string text(world.rank() * 100'000, 'x');
    broadcast(world, text, root);
    EXPECT_EQ(text.size(), root * 100'000);
  }
}

TEST(Collectives, AllGatherAndAllReduceKeepRankOrder) {
  World& world = test_world();
  const auto letter = static_cast<char>('a' + world.rank());
  const std::string expected = std::string("abcdefghijklmnopqrstuvwxyz").substr(0, world.size());
  const auto letters = all_gather(world, letter);
  EXPECT_EQ(std::string(letters.begin(), letters.end()), expected);
  const auto append = [](std::string& into, const std::string& other) { into += other; };
  EXPECT_EQ(all_reduce(world, std::string(1, letter), append), expected);
}

TEST(RunOnRanks, GivesRankZeroEveryValueWhateverItsSize) {
  World& world = test_world();
  const auto value_of = [](int rank) { return std::vector<int>(rank * 300'000, rank); };
  const auto values = run_on_ranks(world, [&] { return value_of(world.rank()); });
  ASSERT_EQ(values.size(), world.is_root() ? world.size() : 0);
  for (int rank = 0; rank < std::ssize(values); ++rank) EXPECT_TRUE(values[rank] == value_of(rank));
}

TEST(RunOnRanks, ThrowsOneRanksErrorOnAll) {
  World& world = test_world();
  world.barrier();
  try {
    run_on_ranks(world, [&] {
      if (world.rank() == world.size() - 1) throw InputError("bad {{row}} {}", 7);
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InputError& error) {
    EXPECT_STREQ(error.what(), "bad {row} 7");
  }
}

}  // namespace
}  // namespace sparsedist
