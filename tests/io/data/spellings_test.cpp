// One value, however it is spelled; and no row gained or lost.

#include "io/data/read/number_text.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

class Spellings : public DataTest {
 protected:
  std::vector<double> numbers_of(const std::string& text) {
    std::vector<double> numbers;
    for (const Sample& sample : samples_of(text)) {
      numbers.insert(numbers.end(), sample.dense.begin(), sample.dense.end());
    }
    return numbers;
  }
  std::vector<std::uint64_t> sorted_bag(const std::string& cell) {
    auto bag = samples_of("y;x;id\n1;2;" + cell + "\n").at(0).bags[0];
    std::ranges::sort(bag);
    return bag;
  }
};

TEST_F(Spellings, OfNumbers) {
  for (const char* text : {"2,533.42", "$2,533.42", "2 533.42", "2'533.42 CHF", "253342%"}) {
    EXPECT_EQ(NumberReadings(text).with_point, 2533.42) << text;
  }
  for (const char* text : {"2.533,42", "2\u202f533,42\u00a0€", "2,53342E+03"}) {
    EXPECT_EQ(NumberReadings(text).with_comma, 2533.42) << text;
    EXPECT_FALSE(NumberReadings(text).with_point) << text;
  }
  for (const char* text :
       {"1,2,3", "1.2.3", "12,34.5", "65+", "--1", "1-2", "A1", "$", "1 2", ""}) {
    EXPECT_FALSE(NumberReadings(text).with_point || NumberReadings(text).with_comma) << text;
  }
}

TEST_F(Spellings, AColumnsDecimalMarkComesFromItsOwnCellsAndThenFromTheOthers) {
  using Numbers = std::vector<double>;
  EXPECT_EQ(numbers_of("y;x;id\n1;1.734;1\n1;95,29;1\n"), (Numbers{1734, 95.29}));
  EXPECT_EQ(numbers_of("y;x;id\n1;1,734;1\n1;95.29;1\n"), (Numbers{1734, 95.29}));
  EXPECT_EQ(numbers_of("y,x,id\n1,1.734,1\n"), Numbers{1.734});
  EXPECT_TRUE(mentions(refusal_of("y;x;id\n1;1.734;1\n"), {"1.734 or 1734"}));
  std::string counts = "y,x,id\n";
  for (int row = 0; row < 5; ++row) counts += "1,102,1\n1,1.382,1\n";
  EXPECT_TRUE(mentions(refusal_of(counts), {"in.csv:3", "1.382 or 1382", "data.decimal"}));
  spec.dense.push_back({"z"});
  EXPECT_EQ(numbers_of("y;x;z;id\n1;1.734;0,5;1\n"), (Numbers{1734, 0.5}));
  spec.decimal = Decimal::comma;
  EXPECT_EQ(numbers_of("y;x;z;id\n1;1,734;1.734;1\n"), (Numbers{1.734, 1734}));
}

TEST_F(Spellings, OfIds) {
  spec.features[0] = {"t", "id", IdKind::hash, ","};
  const auto plain = sorted_bag("3,9,27");
  EXPECT_EQ(plain.size(), 3U);
  for (const char* cell : {"[3,9,27]", "[27, 3, 9]", "['3', '9', '27']", "{3,9,27}"}) {
    EXPECT_EQ(sorted_bag(cell), plain) << cell;
  }
  EXPECT_TRUE(sorted_bag("[]").empty());
  EXPECT_EQ(sorted_bag("['a, b']").size(), 1U);
  EXPECT_EQ(sorted_bag("[a],[b]"), sorted_bag("[b],[a]"));
  EXPECT_EQ(sorted_bag("\"a\r\nb\""), sorted_bag("\"a\nb\""));

  const auto are_one = [&] { return sorted_bag("é a,True") == sorted_bag("e\u0301\u00a0a,true"); };
  EXPECT_TRUE(are_one());
  spec.normalize = false;
  EXPECT_FALSE(are_one());
}

TEST_F(Spellings, OfIntegerIdsWithThousands) {
  spec.features[0].ids = IdKind::hash;
  const auto id_of = [&](const char* number, const char* id) {
    return samples_of(fmt::format("y;x;id\n1;{};{}\n", number, id)).at(0).bags;
  };
  const auto plain = id_of("0.5", "1004");
  EXPECT_EQ(id_of("0.5", "1,004"), plain);
  EXPECT_EQ(id_of("0,5", "1.004"), plain);
  EXPECT_EQ(id_of("0,5", "1 004"), plain);
  EXPECT_NE(id_of("0.5", "1.004"), plain);
  EXPECT_EQ(id_of("0,5", "10.100.200.250"), id_of("0.5", "10.100.200.250"));
}

TEST_F(Spellings, OfMissingValuesMayDifferByColumn) {
  spec.features[0].ids = IdKind::hash;
  const auto sample = samples_of("y,x,id\n1,NA,NA\n").at(0);
  EXPECT_EQ(sample.dense[0], absent);
  EXPECT_EQ(sample.bags[0].size(), 1U);
  spec.missing = {{"x", {"inf"}}, {all_others, {"?"}}};
  EXPECT_EQ(samples_of("y,x,id\n1,inf,?\n"), (std::vector<Sample>{{0, 1, 1, {absent}, {{}}}}));
}

TEST_F(Spellings, OfColumnsAndCharacters) {
  using namespace std::string_literals;
  spec.features[0] = {"t", "user_id"};
  const auto clean = samples_of("y,x,user_id\n1,2,é\n");
  EXPECT_EQ(samples_of("y,x,User Id\n1,2,é\n"), clean);
  std::string utf16 = "\xff\xfe";
  for (const char c : "y\tx\tuser_id\r\n1\t2\t\xe9\r\n"s) utf16 += {c, '\0'};
  EXPECT_EQ(samples_of(utf16), clean);
  spec.encoding = "cp1252";
  EXPECT_EQ(samples_of(compressed("y,x,user_id\n1,2,\xe9\n", "gzip")), clean);
  spec.encoding = "klingon";
  EXPECT_TRUE(mentions(refusal(), {"data.encoding", "'klingon'"}));
}

TEST_F(Spellings, ALabelOnNeitherSideIsListed) {
  spec.label.positive = {"yes"};
  spec.train = {{write("a.csv", "y,x,id\nyes,1,1\nno,1,1\nNo,1,1\n")},
                {write("b.csv", "y,x,id\nY,1,1\n")}};
  EXPECT_TRUE(mentions(refusal(), {"'no' (2), 'y' (1)", "data.label.negative"}));
  spec.label.negative = {"no"};
  EXPECT_TRUE(mentions(refusal(), {"side: 'y' (1);"}));
  spec.label.negative = {all_others};
  EXPECT_EQ(samples().size(), 4U);
}

TEST_F(Spellings, AStrayQuoteLosesNoRows) {
  std::string text = "y\tx\tid\tnote\n";
  for (int row = 1; row <= 300; ++row) {
    text += fmt::format("1\t2\t3\t{}\n", row == 100   ? "\"Cut short"
                                         : row == 250 ? "Tablet 10\""
                                                      : "a");
  }
  spec.max_bad_rows = 5;
  EXPECT_TRUE(mentions(refusal_of(text), {"in.csv:101:", "150 lines", "data.quoting"}));
  spec.quoting = Quoting::none;
  EXPECT_EQ(samples().size(), 300U);
  spec.quoting.reset();
  EXPECT_EQ(samples_of("note,y,x,id\n\"Nice\nshirt\",1,2,3\n").size(), 1U);
}

TEST_F(Spellings, OnlyTotalsAndRepeatedHeadersAreSkipped) {
  spec.label.at_least = 1;
  spec.features[0].ids = IdKind::hash;
  EXPECT_EQ(samples_of("id,x,y\na,1,1\nb,1,0\nTotal,1009710,9459\nAverage,1,0.5\n").size(), 2U);
  EXPECT_TRUE(mentions(open().notes.at(0), {"in.csv", "skipped line 4"}));
  EXPECT_EQ(samples_of("id,x,y\na,1,1\n,1009710,9459\n").size(), 1U);
  EXPECT_EQ(samples_of("id,x,y\nTotal,1,1\nShell,1,0\nTotal,1,1\n,1,1\n").size(), 4U);
  EXPECT_EQ(samples_of("id,x,y\nShell,1,0\nTotal,1,1\nTotal,2,0\n").size(), 3U);

  std::string rows;
  for (int row = 0; row < 1000; ++row) rows += "a,1,1\n";
  for (const char* other : {"All,1000,470\n", "Total (9 rows),9,12\n", "\xEF\xBB\xBFid,x,y\n"}) {
    const std::string text = fmt::format("id,x,y\n{0}{1}{0}{1}{0}", other, rows);
    EXPECT_EQ(samples_of(text).size(), 2000U) << other;
  }

  spec.eval = {{write("new.csv", "id,x\nShell,1\nTotal,2\n")}};
  EXPECT_EQ(open({DataUse::prediction}).eval_samples, 2);
}

TEST_F(Spellings, EachRowOfOneColumnIsDueAPrediction) {
  spec.dense.clear();
  for (const char* text : {"id\n1\n\"\"\n2\n", "id\n\n1\n2\n\n", "id\n1\n2\n\"\"\n"}) {
    spec.eval = {{write("new.csv", text)}};
    EXPECT_EQ(open({DataUse::prediction}).eval_samples, 3) << text;
  }
}

TEST_F(Spellings, ACopiedCellKeepsItsLineBreaks) {
  spec.eval = {{write("new.csv", "x,id,note\n1,2,\"a\r\nb\"\n")}};
  EXPECT_EQ(copied_cells(open({.use = DataUse::prediction, .copy = {"note"}}), 0, 0, 1).at(0),
            "a\r\nb");
}

TEST_F(Spellings, TheLabelMayBeNeitherAbsentNorAnInput) {
  spec.columns = {"y", "x", "id"};
  EXPECT_TRUE(mentions(refusal_of("2,3\n"), {"in.csv:1:", "label 'y' seems to be absent"}));
  spec.dense.push_back({"Y"});
  EXPECT_TRUE(mentions(refusal_of("1,2,3\n"), {"also in data.dense"}));
}

}  // namespace
}  // namespace sparsedist
