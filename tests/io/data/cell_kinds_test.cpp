#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Vectors = DataTest;
using DenseRow = std::vector<double>;

TEST_F(Vectors, FillNeighbouringColumnsHoweverTheyAreWritten) {
  spec.dense = {
      {.name = "v", .element = 0}, {.name = "v", .element = 1}, {.name = "v", .element = 2}, {"x"}};
  const auto cell = [](const std::string& text) { return "y,x,id,v\n1,0.1,1,\"" + text + "\"\n"; };
  for (const char* text :
       {"1 -2.5 300", "[1, -2.5, 3e2]", "1;-2.5;300", "(1|-2.5|300)", "[ 1.  -2.5\n 300. ]"})
    EXPECT_EQ(samples_of(cell(text)).at(0).dense, (DenseRow{1, -2.5, 300, 0.1})) << text;
  EXPECT_EQ(samples_of(cell("1,,nan")).at(0).dense, (DenseRow{1, absent, absent, 0.1}));
  EXPECT_EQ(samples_of(cell("")).at(0).dense, (DenseRow{absent, absent, absent, 0.1}));
  EXPECT_TRUE(
      mentions(refusal_of(cell("1 2")), {"in.csv:2: column 'v'", "2 numbers", "vector: 3"}));

  const auto expected = samples_of(cell("1 0.1 3") + "0,1,1,\n0,2,2,4 5 6\n");
  train_on_converted();
  EXPECT_EQ(samples(), expected);
  spec.dense.erase(spec.dense.begin() + 2);
  EXPECT_TRUE(mentions(refusal(), {"/dense/v", "[n, 2]"}));
}

using Bags = DataTest;
using BagRow = std::vector<std::vector<std::uint64_t>>;

TEST_F(Bags, DropIgnoredIds) {
  spec.features = {{.table = "t",
                    .column = "id",
                    .ids = IdKind::index,
                    .split = "|",
                    .rows = 10,
                    .ignore = {"-1", "0", "PAD"}}};
  EXPECT_EQ(samples_of("y,x,id\n1,1,3|-1|0.0|PAD|4\n").at(0).bags, (BagRow{{3, 4}}));
  EXPECT_TRUE(mentions(refusal_of("y,x,id\n1,1,-2\n"), {"in.csv:2", "outside [0, 10)"}));

  spec.format = DataFormat::hdf5;
  spec.train = {{write_data_set("padded.h5", [](const h5::File& file) {
    file.write("/label", std::vector{1, 0});
    file.write("/dense/x", std::vector{1, 2});
    file.write<int>("/ids/id", std::vector{5, -1, -1, 0}, {2, 2});
  })}};
  for (const IdKind kind : {IdKind::index, IdKind::modulo, IdKind::hash}) {
    spec.features[0].ids = kind;
    EXPECT_EQ(samples().at(0).bags, (BagRow{{5}}));
    EXPECT_EQ(samples().at(1).bags, (BagRow{{}}));
  }
}

TEST_F(Bags, HaveTheirWeightsAfterAllFeatures) {
  spec.features.insert(spec.features.begin(), {.table = "w", .column = "tags", .split = " "});
  const BagRow plain = samples_of("y,x,id,tags\n1,1,7,a b:c d\n").at(0).bags;
  spec.features[0].is_weighted = true;
  spec.features[0].ignore = {"pad"};
  const auto expected = samples_of("y,x,id,tags\n1,1,7,a:0.5 pad:9 b:c:-2 d\n0,1,8,\n");
  EXPECT_EQ(expected.at(0).bags, (BagRow{plain[0], {7}, bits_of({0.5, -2, 1})}));
  EXPECT_EQ(expected.at(1).bags, (BagRow{{}, {8}, {}}));
  train_on_converted();
  EXPECT_EQ(samples(), expected);
  EXPECT_EQ(h5::File::open(spec.train[0].path).dataset("/id_weights/tags").read_all<float>(),
            (std::vector<float>{0.5, -2, 1}));

  spec.format = DataFormat::csv;
  for (const std::string cell : {"a:inf", "a:nan", "a:1e39", "a:b", ":1"}) {
    EXPECT_TRUE(mentions(refusal_of("y,x,id,tags\n1,1,7," + cell + "\n"),
                         {"in.csv:2: column 'tags'", "weight"}));
  }
}

TEST_F(Bags, MayBeAbsentAltogether) {
  spec.features.clear();
  const std::vector<Sample> expected{{0, 0, 1, {0}}, {1, 1, 1, {1}}};
  EXPECT_EQ(samples_of(counting(2)), expected);
  train_on_converted();
  EXPECT_EQ(samples(), expected);
}

}  // namespace

}  // namespace sparsedist
