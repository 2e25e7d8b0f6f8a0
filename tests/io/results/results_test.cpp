#include "io/results/results.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"
#include "io/results/sinks.hpp"
#include "tests/io/shared_folder.hpp"

namespace sparsedist {
namespace {

using Strings = std::vector<std::string>;

TEST(Results, StoreAnyRecordsAndPadTheRagged) {
  const SharedFolder folder;
  const auto path = folder / fmt::format("results.{}.h5", test_world().rank());
  const std::vector<Record> ranks = {
      {{"new/count", std::int64_t{3}}, {"name", "a"}, {"curve", std::vector{1.0}}},
      {{"name", "b"}, {"curve", std::vector{2.0, 3.0}}}};
  write_results(path, {{{"status", "done"}}, "job", History{}, ranks});

  const auto file = h5::File::open(path);
  EXPECT_EQ(file.dataset("/ranks/new/count").read_all<int>(), (std::vector{3, 0}));
  EXPECT_EQ(file.dataset("/ranks/name").read_strings(), (Strings{"a", "b"}));
  EXPECT_EQ(file.dataset("/ranks/curve").shape(), (h5::Shape{2, 2}));
  const auto curves = file.dataset("/ranks/curve").read_all<double>();
  EXPECT_TRUE(curves[0] == 1 && std::isnan(curves[1]) && curves[3] == 3);
  EXPECT_EQ(results_attribute(path, "status"), "done");
}

TEST(Predictions, CellsStayText) {
  EXPECT_EQ(csv_cell("=SUM(A1)"), "'=SUM(A1)");
  EXPECT_EQ(csv_cell("-2+3"), "'-2+3");
  EXPECT_EQ(csv_cell("-2.5"), "-2.5");
  EXPECT_EQ(csv_cell("a,\"b\"\n"), "\"a,\"\"b\"\"\n\"");
}

TEST(Events, ReachRankZeroFromEveryRank) {
  World& world = test_world();
  const auto sink = std::make_shared<ResultsSink>();
  EventLog log(world.rank());
  log.add_sink(sink);
  log.set_step(4);
  log.log({"evict", "user", {{"moved", std::int64_t{2}}, {"share", NAN}, {"note", "a\"\xff"}}});
  EventRows rows;
  sink->gather_into(world, rows);
  sink->gather_into(world, rows);  // adds nothing
  if (!world.is_root()) return;
  EXPECT_EQ(std::set(rows.rank.begin(), rows.rank.end()).size(), rows.rank.size());
  EXPECT_EQ(rows.step, std::vector<std::int64_t>(world.size(), 4));
  EXPECT_EQ(rows.fields.at(0), R"({"moved":2,"share":null,"note":"a\"�"})");
}

TEST(Events, AScopeKeepsItsErrorAndOutlivesAFailingSink) {
  const auto sink = std::make_shared<ResultsSink>();
  EventLog log;
  log.add_sink(std::make_shared<JsonLinesSink>("/dev/full"));
  log.add_sink(sink);
  testing::internal::CaptureStderr();
  log.scope({"fine"}, [](Fields& fields) { fields.emplace_back("ok", true); });
  EXPECT_THROW(log.scope({"save"}, [](Fields&) { throw Error("no disk"); }), Error);
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1) << warnings;

  EventRows rows;
  sink->move_into(rows);
  ASSERT_EQ(rows.name, (Strings{"fine", "save"}));
  EXPECT_TRUE(rows.fields[0].starts_with(R"({"ok":true,"seconds":)"));
  EXPECT_TRUE(rows.fields[1].starts_with(R"({"error":"no disk","seconds":)"));
}

}  // namespace
}  // namespace sparsedist
