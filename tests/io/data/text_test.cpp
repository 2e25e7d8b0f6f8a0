#include "io/data/limits.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Text = DataTest;
using Ids = std::vector<std::uint64_t>;

TEST_F(Text, FilesAsPeopleSaveThemGiveTheCleanResult) {
  spec.features[0].ids = IdKind::hash;
  const auto clean = samples_of("y,x,id\n1,0.5,12\n0,-3,Zoë 東京\n");
  ASSERT_EQ(clean.size(), 2U);
  EXPECT_EQ(clean[1].dense[0], -3);
  for (const char* text : {
           "y;x;id\n1;0.5;12\n0;-3;Zoë 東京\n",
           "y\tx\tid\n1\t0.5\t12\n0\t-3\tZoë 東京\n",
           "y|x|id\n1|0.5|12\n0|-3|Zoë 東京\n",
           "y,x,id\r\n1,0.5,12\r\n0,-3,Zoë 東京\r\n",
           "y,x,id\r1,0.5,12\r0,-3,Zoë 東京",
           "\xef\xbb\xbfy,x,id\n1,0.5,12\n0,-3,Zoë 東京",
           "\"y\",\"x\",\"id\"\n\"1\",\"0.5\",\"12\"\n\"0\",\"-3\",\"Zoë 東京\"",
           "y,note,x,id\n1,\"a,\n\"\"b\"\"\r\n\",0.5,12\n0,5\" disk,-3,Zoë 東京\n",
           "\n \ny,x,id\n\n1,0.5,12\n,,\n  \n0,-3,Zoë 東京\n\n\n",
           " y , x ,id \n 1 , 0.5\t, \"12\" \n0,-3,\u00a0Zoë 東京 \n",
           "Clicks; \"May, 2024\n\nmade today,,\ny,x,id\n1,0.5,12\n0,-3,Zoë 東京\n",
           "sep=;\ny;x;id\n1;0.5;12\n0;-3;Zoë 東京\n",
           "Y,X,Id\n1,0.5,12\n0,-3,Zoë 東京\n",
           "id,y,x\n12,1,0.5\nZoë 東京,0,-3\n",
           "y,x,id\n1.0,+5e-1,12.0\n0.0,-3.00,Zoë 東京\n",
           "y,x,id\nTRUE,.5,12\nfalse,-3,Zoë 東京\n",
           "y,x,id\n+1,0.5,12\n-1,-3,Zoë 東京\n",
           "y,x,id\n1,0.5,12,\n0,-3,Zoë 東京,\n",
           "y::x::id\n1::0.5::12\n0::-3::Zoë 東京\n",
           "y;x;id\n1;0,5;12\n0;-3,00;Zoë 東京\n",
           "y,x,id\n1,$0.50,12\n0,($3.00),Zoe\u0308\u00a0東京\n",
           "y,x,id\n1,50%,12\n0,−3,Zoë 東京\nTotal,-2.5,\n\n",
           "y,x,id,\n1,0.5,12\n0,-3,Zoë 東京\n",
       }) {
    EXPECT_EQ(samples_of(text), clean) << text;
  }
  spec.dense = {{"Цена"}};
  EXPECT_EQ(samples_of("y,ЦЕНА,id\n1,0.5,12\n0,-3,Zoë 東京\n"), clean);
}

TEST_F(Text, AFileWithNoHeaderTakesTheJobsNames) {
  const auto clean = samples_of("y,x,id\n1,2,3\n");
  spec.columns = {"id", "unused", "x", "y"};
  EXPECT_EQ(samples_of("3;a,b,c,d,e;2;1\n"), clean);
  EXPECT_TRUE(mentions(open().notes.at(0), {"unused columns: 'unused'"}));
  EXPECT_EQ(samples_of("y,x,id\n1,2,3\n"), clean);
  spec.train = {{write("other.txt", "\"title\n1 2 3\n"), 1, " ", {{"y", "x", "id"}}}};
  EXPECT_EQ(samples(), clean);
}

TEST_F(Text, RefusalsNameTheFileLineAndCause) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases = {
      {"y,x,id\n1,2,3\n\n1,2\n", {"in.csv:4:", "too short", "2 cells"}},
      {"y,x,id\n1,2,3\n1,2,5,3\n", {"in.csv:3:", "too long"}},
      {"y,x,id,n\n1,2,3,\"a\nb\"\n1,two,3,\n",
       {"in.csv:4:", "column 'x'", "'two' is not a number"}},
      {"y;x;id\n1;0.5;3\n1;1.5;3\n1;2,5;3\n", {"in.csv:4:", "'2,5'", "decimal comma"}},
      {"y;x;id\n1;1,734;3\n", {"in.csv:2:", "may be 1734 or 1.734", "data.decimal"}},
      {"y;x;id;z\n1;1.734;3;0,5\n", {"in.csv:2:", "may be 1.734 or 1734", "data.decimal"}},
      {"y,x,id\n,EUR,\n1,2,3\n", {"in.csv:2:", "units"}},
      {"y,x,id\n1,inf,3\n", {"in.csv:2:", "not a finite number"}},
      {"y,x,id\n4.5,2,3\n", {"in.csv:2:", "column 'y'", "4.5", "at_least"}},
      {"y,x,id\n,2,3\n", {"in.csv:2:", "label is missing"}},
      {"y,x,id\n0,2,3\n-1,2,3\n", {"in.csv", "both 0 and -1"}},
      {"y,x,id\n1,2,\x1b[2J\n", {"in.csv:2:", "'\\x1b[2J' is not a 64-bit integer"}},
      {"y,x,id\n1,2,\"3\n1,2,3\n", {"in.csv:2:", "quote is not closed"}},
      {"y,x,id\n1,2,\"3\"4\n", {"in.csv:2:", "closing quote"}},
      {"title\ny,z,id\n1,2,3\n", {"in.csv:2:", "no column 'x'", "'y', 'z', 'id'"}},
      {"1,2,3\n", {"in.csv:1:", "data.columns"}},
      {"y x id\n", {"in.csv:1:", "data.delimiter"}},
      {"y,x,id,x\n", {"in.csv:1:", "columns 2 and 4"}},
      {"y\0,\0"s, {"in.csv", "data.encoding"}},
      {"\xff\xfey\0,"s, {"in.csv", "byte 4 is not UTF-16"}},
  };
  for (const auto& [text, parts] : cases) EXPECT_TRUE(mentions(refusal_of(text), parts));

  spec.features[0].ids = IdKind::hash;
  EXPECT_TRUE(mentions(refusal_of("y,x,id\n1,2,caf\xe9\n"), {"in.csv:2:", "data.encoding"}));
  spec.train = {{folder / "absent.csv"}};
  EXPECT_TRUE(mentions(refusal(), {"absent.csv", "No such file"}));
}

TEST_F(Text, InputPastALimitIsRefused) {
  spec.features[0].split = "|";
  std::string bag;
  for (int i = 0; i < max_bag_size; ++i) bag += "7|";
  EXPECT_EQ(samples_of("y,x,id\n1,2," + bag)[0].bags[0], Ids(max_bag_size, 7));
  EXPECT_TRUE(mentions(refusal_of("y,x,id\n1,2," + bag + "7"), {"in.csv:2:", "limit of 100000"}));
  EXPECT_TRUE(mentions(refusal_of("y,x,id\n1,2," + std::string(max_line_bytes, ' ')),
                       {"in.csv:2:", "limit of 8 MiB"}));
  EXPECT_TRUE(mentions(refusal_of("y,x,id" + std::string(max_columns, ',')),
                       {"in.csv:1:", "limit of 20000"}));
}

TEST_F(Text, IdsOfEachKind) {
  const auto bag_of = [&](IdKind kind, const std::string& cell) {
    spec.features[0].ids = kind;
    return samples_of("y,x,id\n1,2," + cell + "\n").at(0).bags[0];
  };
  spec.features[0].split = "|";
  EXPECT_EQ(bag_of(IdKind::hash, "a"), Ids{0xe6c632b61e964e1f});  // XXH3-64, seed 0
  EXPECT_NE(bag_of(IdKind::hash, "v1.0"), bag_of(IdKind::hash, "v1"));
  EXPECT_EQ(bag_of(IdKind::hex, "ff|0xA0|ffffffffffffffff"), (Ids{255, 160, ~0ULL}));
  EXPECT_EQ(bag_of(IdKind::modulo, " 12.0 ||18446744073709551615|-2"), (Ids{12, ~0ULL, ~1ULL}));
  EXPECT_EQ(bag_of(IdKind::index, "0|9|9"), (Ids{0, 9, 9}));
  EXPECT_EQ(bag_of(IdKind::index, "NA"), Ids{});

  EXPECT_EQ(bag_of(IdKind::hex, "09afAF5c"), Ids{0x09afaf5c});
  for (const char neighbour : std::string("/:@G`g\x10\xb0\xe1")) {
    EXPECT_TRUE(
        mentions(refusal_of(fmt::format("y,x,id\n1,2,abc{}0123", neighbour)), {"hexadecimal"}));
  }
}

TEST_F(Text, AnIndexOutOfRangeInAnotherRanksPieceStopsAll) {
  spec.features[0].ids = IdKind::index;
  std::string good = "y,x,id\n";
  for (int i = 0; i < 1500; ++i) good += "1,2,3" + std::string(1000, ' ') + "\n";
  for (const std::string id : {"10", "-1", "1099511627776"}) {
    EXPECT_TRUE(mentions(refusal_of(fmt::format("{}1,2,{}\n", good, id)),
                         {"in.csv:1502:", "column 'id'", "id " + id, "[0, 10)"}));
  }
}

TEST_F(Text, LabelRulesWeightsAndMissingValues) {
  spec.label.at_least = 4;
  spec.weight = "w";
  spec.missing = {{all_others, {"?"}}};
  EXPECT_EQ(samples_of("y,x,id,w\n4,?,?,0.5\n3.5,0.1,1,0\n"),
            (std::vector<Sample>{{0, 1, 0.5, {absent}, {{}}}, {1, 0, 0, {0.1}, {{1}}}}));
  EXPECT_TRUE(mentions(refusal_of("y,x,id,w\n4,1,1,-1\n"), {"column 'w'", "negative"}));

  spec.label = {"y", std::nullopt, {"buy", "2"}, {"view", "1"}};
  std::string labels;
  for (const Sample& sample : samples_of("y,x,id,w\nBuy,1,1,1\nview,1,1,1\n2.0,1,1,1\n1,1,1,1\n")) {
    labels += sample.label == 1 ? '1' : '0';
  }
  EXPECT_EQ(labels, "1010");
  train_on("y,x,id,w\nview,1,1,1\n");
  EXPECT_TRUE(mentions(open().warnings.at(0), {"one class"}));
}

TEST_F(Text, BadRowsAreSkippedUpToALimitOverAllFiles) {
  spec.features[0].split = "|";
  spec.train = {{write("a.csv", "y,x,id\n1,1,1|b\n0,2,2\n")},
                {write("b.csv", "y,x,id\n1\n1,3,3\n")}};
  spec.max_bad_rows = 2;
  EXPECT_EQ(samples(), (std::vector<Sample>{{0, 0, 1, {2}, {{2}}}, {1, 1, 1, {3}, {{3}}}}));
  EXPECT_TRUE(mentions(open().warnings.at(1), {"skipped 1 malformed row", "b.csv:2:"}));
  spec.max_bad_rows = 1;
  EXPECT_TRUE(mentions(refusal(), {"a.csv:2:", "max_bad_rows"}));
}

TEST_F(Text, RanksShareAFileWhosePiecesBeginInsideQuotes) {
  // The quoted lines look like rows, and one cell is longer than a piece.
  std::string decoys;
  for (int i = 0; i < 300; ++i) decoys += "1,5,5,\"\"\r\n";
  spec.quoting = Quoting::csv;
  std::string text = "y,x,id,note\n";
  constexpr int rows = 1000;
  for (int i = 0; i < rows; ++i) {
    text +=
        fmt::format("0,{},{},\"{}{}\"\n", i, i, decoys, std::string(i == 500 ? 2'500'000 : 0, '.'));
  }
  for (const std::string& content : {text, compressed(text, "zstd")}) {
    const auto found = samples_of(content);
    ASSERT_EQ(std::ssize(found), rows);
    for (const Sample& sample : found) ASSERT_EQ(sample.dense[0], sample.row);
  }
  EXPECT_TRUE(mentions(refusal_of(text + "0\n"), {fmt::format("in.csv:{}:", 2 + rows * 301)}));
}

TEST_F(Text, APieceMayEndAnywhereInALineBreak) {
  for (int padding = 0; padding < 4; ++padding) {
    const std::string text = "y,x,id\r\n1,1,1" + std::string((1 << 20) - 8 + padding, ' ') + "\r\n";
    EXPECT_EQ(samples_of(text).size(), 1U);
    EXPECT_TRUE(mentions(refusal_of(text + "1,1,1\r\n0\r\n"), {"in.csv:4:"}));
  }
}

TEST_F(Text, CompressedFilesAreReadUnlessTruncated) {
  const std::string text = counting(3000);
  const auto clean = samples_of(text);
  for (const char* filter : {"gzip", "zstd", "bzip2", "xz"}) {
    const std::string bytes = compressed(text, filter);
    EXPECT_EQ(samples_of(bytes), clean) << filter;
    EXPECT_EQ(
        samples_of(compressed(text.substr(0, 999), filter) + compressed(text.substr(999), filter)),
        clean)
        << filter;
    for (const std::size_t kept : {bytes.size() / 2, bytes.size() - 2}) {
      EXPECT_TRUE(mentions(refusal_of(bytes.substr(0, kept)), {"in.csv", "truncated"})) << filter;
    }
  }
}

TEST_F(Text, AGzipFileMustMatchItsChecksum) {
  std::string bytes = compressed(counting(3000), "gzip");
  bytes[bytes.size() - 8] ^= 1;  // the checksum and the length end the file
  EXPECT_TRUE(mentions(refusal_of(bytes), {"in.csv", "fails gzip's check"}));
}

TEST_F(Text, GlobsExpandInNaturalOrder) {
  for (const int day : {1, 2, 10}) {
    write(fmt::format("logs [old]/day_{}.gz", day), compressed(counting(1, day), "gzip"));
  }
  spec.train = {{folder / "logs [old]/day_*.gz"}};
  std::vector<double> days;
  for (const Sample& sample : samples()) days.push_back(sample.dense[0]);
  EXPECT_EQ(days, (std::vector<double>{1, 2, 10}));
  spec.train = {{folder / "*.tsv"}};
  EXPECT_TRUE(mentions(refusal(), {"*.tsv", "no file matches"}));
}

TEST_F(Text, PredictionNeedsNoLabelAndKeepsEveryRow) {
  spec.weight = "w";
  spec.eval = {{write("a.csv", "id,name,x\n1,\"Zoë, \"\"Z\"\"\",2\n,,\n3,NA,4\n")}};
  const Data data = open({.use = DataUse::prediction, .copy = {"name", "id"}});
  EXPECT_EQ(joined(global_batches(evaluation_batches(data, {2}))),
            (std::vector<Sample>{
                {0, 0, 1, {2}, {{1}}}, {1, 0, 1, {absent}, {{}}}, {2, 0, 1, {4}, {{3}}}}));
  EXPECT_EQ(copied_cells(data, 0, 0, 3), (std::vector<std::string>{"Zoë, \"Z\"", "", "NA"}));
  EXPECT_EQ(copied_cells(data, 1, 2, 1), std::vector<std::string>{"3"});

  spec.columns = {"x", "y", "id"};
  spec.eval = {{write("short.csv", "2,1\n")}, {write("whole.csv", "4,?,3\n")}};
  EXPECT_EQ(joined(global_batches(evaluation_batches(open({DataUse::prediction}), {2}))),
            (std::vector<Sample>{{0, 0, 1, {2}, {{1}}}, {1, 0, 1, {4}, {{3}}}}));
}

}  // namespace
}  // namespace sparsedist
