#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

struct JsonColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string values;
};

class Parquet : public DataTest {
 protected:
  void train_on_columns(const std::vector<JsonColumn>& columns, std::int64_t group_rows = 2) {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (const auto& [name, type, values] : columns) {
      fields.push_back(arrow::field(name, type));
      arrays.push_back(*arrow::json::ArrayFromJSONString(type, values));
    }
    const auto sink = *arrow::io::BufferOutputStream::Create();
    ASSERT_TRUE(parquet::arrow::WriteTable(
                    *arrow::Table::Make(arrow::schema(fields), arrays),
                    arrow::default_memory_pool(), sink, group_rows,
                    parquet::default_writer_properties(),
                    parquet::ArrowWriterProperties::Builder().store_schema()->build())
                    .ok());
    spec.format = DataFormat::parquet;
    spec.train = {{write("in.parquet", (*sink->Finish())->ToString())}};
  }
};

TEST_F(Parquet, HoldsTargetsVectorsWeightsAndTimesAndMayBeASideTable) {
  spec.dense = {{.name = "v", .element = 0}, {.name = "v", .element = 1}};
  spec.features.push_back(
      {.table = "w", .column = "tags", .split = "|", .ignore = {"0"}, .is_weighted = true});
  spec.targets = {{{"kind", TaskType::multiclass}, {"kind"}},
                  {{"share", TaskType::rate}, {"share"}}};
  spec.segments = {"kind"};
  spec.time = "day";
  spec.holdout = 0.3;
  spec.holdout_by = HoldoutBy::time;
  const auto expected = samples_of(
      "y,id,v,tags,kind,share,day\n1,1,,,10,,9\n0,2,1;NaN,a:2|0:3|b,2,0.5,1\n1,3,,,,1,2\n");
  using namespace arrow;
  train_on_columns({{"y", int8(), "[1, 0, 1]"},
                    {"id", int64(), "[1, 2, 3]"},
                    {"v", list(float32()), "[null, [1, null], []]"},
                    {"tags", list(utf8()), R"([[], ["a:2", "0:3", "b"], null])"},
                    {"kind", float64(), "[10, 2, null]"},
                    {"share", float32(), "[null, 0.5, 1]"},
                    {"day", date32(), "[9, 1, 2]"}});
  EXPECT_EQ(samples(), expected);
  EXPECT_EQ(cells_of(open(), "kind"), std::vector<std::string>{"10"});

  spec.joins = {{spec.train[0], {"id"}, DataFormat::parquet}};
  spec.format = DataFormat::csv;
  EXPECT_EQ(samples_of("id\n1\n2\n3\n"), expected);
  spec.joins[0].on = {"y"};
  spec.has_label = false;
  EXPECT_TRUE(mentions(refusal_of("y\n1\n"), {"in.parquet, position 2", "in.parquet, position 0"}));
}

TEST_F(Parquet, GivesTheSamplesOfTheSameText) {
  spec.dense.push_back({"time"});
  spec.features = {{"a", "id"}, {"b", "tags", IdKind::hash, "|"}, {"c", "city"}};
  const auto expected =
      samples_of("y,x,time,id,tags,city\n1,0.5,1.5,-12,7|8,Köln\n0,,2,,,\n1,3,,99,,Köln\n");
  using namespace arrow;
  const auto time = JsonColumn{"time", timestamp(TimeUnit::MILLI), "[1500, 2000, null]"};
  train_on_columns({{"unused", struct_({field("p", int8()), field("q", int8())}), "[{}, {}, {}]"},
                    {"TAGS", list(int32()), "[[7, null, 8], null, []]"},
                    {"city", dictionary(int32(), utf8()), R"(["Köln", null, "Köln"])"},
                    {"id", int64(), "[-12, null, 99]"},
                    {"x", float32(), "[0.5, null, 3]"},
                    time,
                    {"y", boolean(), "[true, false, true]"}});
  EXPECT_EQ(samples(), expected);
  EXPECT_TRUE(mentions(open().notes.at(0), {"unused columns: 'unused'"}));

  train_on_columns({{"y", uint8(), "[1, 0, 1]"},
                    {"x", utf8(), R"(["0.5", "", "3"])"},
                    time,
                    {"id", float64(), "[-12.0, NaN, 99.0]"},
                    {"tags", large_list(utf8()), R"([["7", "8"], [], null])"},
                    {"city", large_utf8(), R"([" Köln", "", "Köln"])"}});
  EXPECT_EQ(samples(), expected);

  spec.eval = spec.train;
  EXPECT_EQ(copied_cells(open({.use = DataUse::prediction, .copy = {"id"}}), 0, 0, 3),
            (std::vector<std::string>{"-12", "", "99"}));
}

TEST_F(Parquet, EveryTypeGivesTheIdsOfItsText) {
  spec.features.clear();
  for (const char* name : {"flag", "day", "time", "size", "cost", "view", "code", "uuid"}) {
    spec.features.push_back({name, name});
  }
  const auto expected = samples_of(
      "y,x,flag,day,time,size,cost,view,code,uuid\n1,12.5,True,2024-01-05,2024-01-05 10:00:00,0.1,"
      "12.50,abc,DE,01020304-0506-0708-090a-0b0c0d0e0f10\n");
  using namespace arrow;
  train_on_columns(
      {{"y", int8(), "[1]"},
       {"x", decimal128(6, 2), R"(["12.50"])"},
       {"flag", boolean(), "[true]"},
       {"day", date32(), "[19727]"},
       {"time", timestamp(TimeUnit::MICRO), R"(["2024-01-05 10:00:00"])"},
       {"size", float32(), "[0.1]"},
       {"cost", decimal128(6, 2), R"(["12.50"])"},
       {"view", utf8_view(), R"(["abc"])"},
       {"code", fixed_size_binary(2), R"(["DE"])"},
       {"uuid", fixed_size_binary(16),
        R"(["\u0001\u0002\u0003\u0004\u0005\u0006\u0007\b\t\n\u000b\f\r\u000e\u000f\u0010"])"}});
  EXPECT_EQ(samples(), expected);
}

TEST_F(Parquet, RanksShareRowGroupsOfAnySize) {
  constexpr int rows = 120'000;
  std::string numbers = "[0";
  for (int i = 1; i < rows; ++i) numbers += "," + std::to_string(i);
  numbers += "]";
  spec.label.at_least = 7;
  for (const int group_rows : {7000, rows}) {
    train_on_columns({{"y", arrow::int32(), numbers},
                      {"x", arrow::int32(), numbers},
                      {"id", arrow::int64(), numbers}},
                     group_rows);
    const auto found = samples();
    ASSERT_EQ(std::ssize(found), rows);
    EXPECT_TRUE(std::ranges::all_of(found, [](const Sample& sample) {
      return sample.dense[0] == sample.row && std::cmp_equal(sample.bags[0][0], sample.row) &&
             sample.label == (sample.row >= 7);
    }));
  }
}

TEST_F(Parquet, RefusalsNameTheColumnAndPosition) {
  const JsonColumn label{"y", arrow::int8(), "[0, 1, 0]"};
  const JsonColumn id{"id", arrow::int8(), "[1, 2, 10]"};
  train_on_columns({label, id});
  EXPECT_TRUE(mentions(refusal(), {"in.parquet", "no column 'x'"}));
  train_on_columns({label, id, {"x", arrow::list(arrow::int8()), "[null, [1], []]"}});
  EXPECT_TRUE(mentions(refusal(), {"in.parquet: column 'x', position 1", "list"}));
  train_on_columns({label, id, {"x", arrow::int8(), "[1, 2, 3]"}});
  spec.features[0].ids = IdKind::index;
  EXPECT_TRUE(mentions(refusal(), {"in.parquet: column 'id', position 2", "id 10"}));
  EXPECT_TRUE(mentions(refusal_of(content_of(spec.train[0].path).substr(0, 200)),
                       {"in.csv", "cannot read it as Parquet"}));
}

}  // namespace
}  // namespace sparsedist
