#include "io/data/read/libsvm_source.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using JsonLines = DataTest;

TEST_F(JsonLines, GiveTheSamplesOfTheSameTable) {
  spec.dense = {{"a.b"}, {.name = "v", .element = 0}, {.name = "v", .element = 1}};
  spec.features = {{"id", "id"},
                   {.table = "i", .column = "cart.item", .split = "|"},
                   {.table = "w", .column = "w", .split = "|", .is_weighted = true}};
  const auto expected = samples_of(
      "y,a.b,v,id,cart.item,w\n1,0.1,1;nan,12,7|Köln,p:0.5|q\n0,,,,,\n1,-3,,NaN NaN,,p:2\n");
  spec.format = DataFormat::jsonl;
  EXPECT_EQ(samples_of(R"({"y": true, "a": {"b": 0.1}, "v": [1, null], "id": 12.0, "other": 1,)"
                       R"( "cart": [{"item": 7}, {}, {"item": "K\u00f6ln"}], "w": ["p:0.5", "q"]})"
                       "\r\n\n"
                       R"({"y": 0, "a": null, "v": [], "id": NaN})"
                       "\n"
                       R"({"y": "1", "a.b": -3, "id": "NaN NaN", "w": {"p": 2}})"),
            expected);
  EXPECT_TRUE(mentions(open().notes.at(0), {"unused columns: 'other'"}));
}

TEST_F(JsonLines, RefusalsNameTheLine) {
  spec.format = DataFormat::jsonl;
  const std::string good = "{\"y\": 1, \"x\": 1, \"id\": 1}\n";
  EXPECT_TRUE(mentions(refusal_of(good + "{\"y\": 1,\n"), {"in.csv:2", "not a JSON object"}));
  EXPECT_TRUE(mentions(refusal_of(good + "\n{\"x\": 1}"), {"in.csv:3: column 'y'", "missing"}));
  EXPECT_TRUE(mentions(refusal_of(good + R"({"y": 1, "x": [1]})"), {":2: column 'x'", "list"}));
  EXPECT_TRUE(mentions(refusal_of(good + R"({"y": 1, "id": {}})"), {":2: column 'id'", "object"}));
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_TRUE(
      mentions(refusal_of("{\"y\": 1, \"id\": " + deep + "}"), {":1: column 'id'", "nested"}));
  EXPECT_TRUE(mentions(refusal_of(R"({"y": 1, "id": 1})"), {"no line has the column 'x'"}));
}

class Libsvm : public DataTest {
 protected:
  Libsvm() { spec = {.format = DataFormat::libsvm}; }

  void use_presets() {
    spec.features.clear();
    for (const std::string& column : preset_libsvm_columns(spec))
      spec.features.push_back(
          {.table = column, .column = column, .ids = IdKind::modulo, .is_weighted = true});
  }
};

TEST_F(Libsvm, IndexesAreIdsAndValuesTheirWeights) {
  train_on("# made by hand\n+1 qid:4 3:0.5\t10:2 # 1:2:3\n\n-1 qid:5\n");
  use_presets();
  spec.dense = {{"I10"}};
  EXPECT_EQ(samples(), (std::vector<Sample>{{0, 1, 1, {2}, {{3, 10}, bits_of({0.5, 2})}},
                                            {1, 0, 1, {0}, {{}, {}}}}));
  spec.features[0].is_weighted = false;
  spec.group_by = "qid";
  spec.eval = {{write("eval.svm", "1 qid:9 7:3\n")}};
  EXPECT_EQ(cells_of(open(), "qid"), std::vector<std::string>{"9"});
  spec.eval = {{write("new.svm", "7:3 8:1\n")}};
  EXPECT_EQ(joined(global_batches(evaluation_batches(open({.use = DataUse::prediction}), {4}))),
            (std::vector<Sample>{{0, 0, 1, {0}, {{7, 8}}}}));
}

TEST_F(Libsvm, EachFieldIsAColumn) {
  train_on("1 10:5:1 2:6:0.25 2:7:1\n0 2:8:1\n");
  EXPECT_EQ(preset_libsvm_columns(spec), (std::vector<std::string>{"2", "10"}));
  use_presets();
  EXPECT_EQ(samples().at(0).bags,
            (decltype(Sample::bags){{6, 7}, {5}, bits_of({0.25, 1}), bits_of({1})}));
  EXPECT_TRUE(mentions(refusal_of("1 2:1:1 10:1:1\n0 2:1:x\n"), {"in.csv:2: column '2'", "'1:x'"}));
  EXPECT_TRUE(mentions(refusal_of("1 2:1:1 10\n"), {"in.csv:1", "'10' is neither"}));
  spec.dense = {{"price"}};
  EXPECT_TRUE(mentions(refusal(), {"no column 'price'", "'I3'"}));
}

TEST_F(Libsvm, RanksShareAFileAndCountItsLines) {
  constexpr int rows = 30'000;
  std::string text;
  for (int i = 0; i < rows; ++i) text += fmt::format("1 {}:1 #{:80}\r\n", i, "");
  text += "1 5\n";
  for (const std::string& content : {text, compressed(text, "zstd")}) {
    spec.max_bad_rows = 0;
    train_on(content);
    use_presets();
    EXPECT_TRUE(mentions(refusal(), {"in.csv:30001"}));
    spec.max_bad_rows = 1;
    const std::vector<Sample> all = samples();
    EXPECT_EQ(all.size(), std::size_t{rows});
    EXPECT_TRUE(std::ranges::all_of(
        all, [](const Sample& sample) { return std::cmp_equal(sample.bags[0][0], sample.row); }));
  }
}

using StatedLayout = DataTest;

TEST_F(StatedLayout, BackslashesEscapeInsideQuotesAndOutside) {
  spec.features[0].ids = IdKind::hash;
  const auto expected =
      samples_of("y,x,id\n1,,\"a\"\"b,\"\n0,2,\"c,d\ne\"\n1,3,C:\\dir\\\n0,4,p\tq\n");
  spec.quoting = Quoting::backslash;
  const std::string text =
      "y,x,id\n1,\\N, \"a\\\"b,\" \r\n0,2,c\\,d\\\ne\n1,3,C:\\dir\\\\\n0,4,p\\tq";
  EXPECT_EQ(samples_of(text), expected);
  EXPECT_TRUE(mentions(refusal_of(text + "\n1,5,\"open\\\"\n"), {"in.csv:7", "not closed"}));
}

TEST_F(StatedLayout, SpacesMayAlignOrLeaveCellsEmpty) {
  const auto expected = samples_of("y,x,id\n1,0.5,3\n0,,4\n");
  spec.delimiter = "space";
  EXPECT_EQ(samples_of("y x id\n1 0.5 3\n0  4\n"), expected);
  EXPECT_EQ(samples_of("  y    x  id\n  1  0.5   3\n  0   NA   4 \n"), expected);
}

}  // namespace

}  // namespace sparsedist
