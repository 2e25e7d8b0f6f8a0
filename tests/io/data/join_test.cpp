#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

class Join : public DataTest {
 protected:
  JoinSpec& join(const std::string& name, const std::string& content, std::vector<std::string> on) {
    return spec.joins.emplace_back(JoinSpec{{write(name, content)}, std::move(on)});
  }
  std::string refusal_with(const std::string& side) {
    spec.joins.clear();
    join("side.csv", side, {"id"});
    return refusal();
  }
};

TEST_F(Join, GivesTheSamplesOfTheJoinedFile) {
  spec.dense = {{"age"}, {"x"}, {.name = "v", .element = 0}, {.name = "v", .element = 1}};
  spec.features.insert(spec.features.begin(),
                       {.table = "tags", .column = "tags", .split = "|", .is_weighted = true});
  spec.features.push_back({"country", "country"});
  spec.targets = {{{"plan", TaskType::multiclass}, {"plan"}}};
  spec.weight = "w";
  spec.segments = {"country"};
  spec.holdout = 0.25;
  spec.holdout_by = HoldoutBy::tail;
  const auto expected = samples_of(
      "y,x,id,age,v,tags,country,plan,w\n1,5,12,30,1 2,a:2|b,NO,gold,2\n0,6,99,,,,,,3\n"
      "0,7,,,,,,,3\n1,8,7,41,,c,,free,2\n1,9,7,41,,c,,free,3\n0,1,12,30,1 2,a:2|b,NO,gold,2\n");
  const std::string fingerprint = open().fingerprint;

  train_on(
      "y,x,id,day,shop\n1,5,12.0,1,23\n0,6,99,12,3\n0,7,,12,3\n1,8,7,1,23\n1,9,7,12,3\n0,1,12,1,"
      "23\n");
  join("users.csv",
       "plan;ID;age;tags;city;v\nfree;7;41;c;Atlantis;\nunsold;8;1;;;\nfree;;2;;;\n"
       "free;;3;;;\ngold;12;30;a:2|b;Oslo;1 2\n",
       {"id"});
  join("cities.jsonl", "{\"city\": \"Oslo\", \"country\": \"NO\"}\n", {"city"}).format =
      DataFormat::jsonl;
  join("days.csv", "shop,day,w\n23,1,2\n3,12,3\n", {"day", "shop"});
  EXPECT_EQ(samples(), expected);
  const Data data = open();
  EXPECT_EQ(data.fingerprint, fingerprint);
  EXPECT_EQ(cells_of(data, "country"), (std::vector<std::string>{"", "NO"}));
  EXPECT_TRUE(mentions(data.notes.at(0), {"2 of 6 rows", "users.csv"}));

  spec.eval = {{write("new.csv", "x,id\n1,8\n1,12\n")}};
  EXPECT_EQ(copied_cells(open({.use = DataUse::prediction, .copy = {"city"}}), 0, 0, 2),
            (std::vector<std::string>{"", "Oslo"}));
  spec.eval.clear();

  const std::vector<JoinSpec> joins = spec.joins;
  train_on_converted();
  spec.joins = joins;
  EXPECT_EQ(samples(), expected);
}

TEST_F(Join, FindsEveryKeyOfATableOfManyPieces) {
  constexpr int keys = 30'000, rows = 40'000;
  const std::string padding(40, '.');
  std::string side = "id,age,note\n", log = "y,x,id,remark\n";
  for (int id = 0; id < keys; ++id) side += fmt::format("{},{},{}\n", id, 3 * id, padding);
  for (int i = 0; i < rows; ++i) log += fmt::format("1,0,{},{}\n", i * 7919 % rows, padding);
  spec.dense = {{"age"}};
  join("side.csv.gz", compressed(side, "gzip"), {"id"});
  const std::vector<Sample> all = samples_of(log);
  EXPECT_EQ(all.size(), std::size_t{rows});
  EXPECT_TRUE(std::ranges::all_of(all, [](const Sample& sample) {
    return sample.dense[0] == (sample.bags[0][0] < keys ? 3.0 * sample.bags[0][0] : absent);
  }));
  EXPECT_TRUE(mentions(refusal_with(side + "5.0,1,\n"),
                       {"side.csv:30002", "column 'id'", "'5'", "side.csv:7"}));
}

TEST_F(Join, IsRedoneOnlyWhenASideTableChangesAndLeavesNothingBehind) {
  spec.dense = {{"age"}};
  train_on(counting(1));
  join("side.csv", "id,age\n0,30\n", {"id"});
  EXPECT_EQ(samples().at(0).dense[0], 30);
  EXPECT_TRUE(mentions(open().notes.back(), {"reusing"}));
  write("side.csv", "id,age\n0,31\n");
  EXPECT_EQ(samples().at(0).dense[0], 31);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "cache"), {}), 2);
}

TEST_F(Join, AddsToAUsersDataSet) {
  spec.format = DataFormat::hdf5;
  spec.dense.clear();
  spec.features.push_back({.table = "c", .column = "city", .ids = IdKind::modulo});
  spec.train = {{write_data_set("own.h5", [](const h5::File& file) {
    file.write("/label", std::vector{1, 0});
    file.write("/ids/id", std::vector{4, 5});
  })}};
  join("side.csv", "id,city\n5,77\n", {"id"});
  EXPECT_EQ(samples(), (std::vector<Sample>{{0, 1, 1, {}, {{4}, {}}}, {1, 0, 1, {}, {{5}, {77}}}}));
}

TEST_F(Join, RefusalsNameTheirCause) {
  spec.dense.push_back({"age"});
  train_on(counting(3));
  EXPECT_TRUE(mentions(refusal_with("id,age\nu1,30\n"),
                       {"in.csv", "'id'", "no row has a match in", "side.csv"}));
  EXPECT_TRUE(mentions(refusal_with("user,age\n1,30\n"), {"side.csv:1", "no column 'id'"}));
  EXPECT_TRUE(
      mentions(refusal_with("id,age,x\n1,30,2\n"), {"'x' is in both", "in.csv", "side.csv"}));
  EXPECT_TRUE(mentions(refusal_with("id,age\n1,30\n2,old\n"), {"side.csv:3: column 'age'"}));
  EXPECT_TRUE(mentions(refusal_with("1,30\n"), {"side.csv:1", "in the join's columns"}));
  EXPECT_TRUE(mentions(refusal_with(""), {"side.csv", "no rows"}));
  spec.weight = "w";
  EXPECT_TRUE(mentions(refusal_with("id,age,w\n0,30,1\n"), {"in.csv:3: column 'w'", "side.csv"}));
  spec.joins[0].on = {"w"};
  EXPECT_TRUE(mentions(refusal(), {"in.csv:1", "no column 'w'"}));
}

}  // namespace

}  // namespace sparsedist
