#include "io/data/recipe.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Formats = DataTest;
using Integers = std::vector<std::int64_t>;

template <class T>
std::string npy_file(const char* type, const std::vector<T>& values, int columns) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}), }}",
                                   type, values.size() / columns, columns);
  header.resize(118, ' ');
  return std::string("\x93NUMPY\1\0\x76\0", 10) + header +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

TEST_F(Formats, TheSameSamplesGiveTheSameBatches) {
  constexpr int rows = 100;
  std::mt19937 random(3);
  std::vector<std::int32_t> labels;
  std::vector<float> dense;
  Integers ids;
  std::string criteo;
  std::string reversed;
  for (const std::string& name : criteo_columns()) reversed.insert(0, "," + name);
  reversed = reversed.substr(1) + "\n";
  for (int row = 0; row < rows; ++row) {
    std::string line = std::to_string(labels.emplace_back(random() % 2));
    criteo += line;
    for (int column = 0; column < 39; ++column) {
      const auto cell = column < 13 ? fmt::format("{}", dense.emplace_back(random() % 99 / 4.0F))
                                    : fmt::format("{:08x}", ids.emplace_back(random()));
      criteo += "\t" + cell;
      line.insert(0, cell + ",");
    }
    criteo += "\n";
    reversed += line + "\n";
  }

  spec = {};
  for (const auto& name : numbered_columns("I", 13)) spec.dense.push_back({name});
  for (const auto& name : numbered_columns("C", 26))
    spec.features.push_back({name, name, IdKind::hex});
  const auto read = [&](DataFormat format, const std::string& path) {
    spec.format = format;
    spec.train = {{path}};
    const Data data = open();
    return std::pair(global_batches(training_batches(data, {16, 5, 0, 14})), data.fingerprint);
  };
  const auto expected = read(DataFormat::criteo, write("day_0", criteo));
  EXPECT_EQ(samples().back().bags[25][0], static_cast<std::uint64_t>(ids.back()));
  EXPECT_EQ(convert_data(test_world(), spec, folder / "all.h5").train_samples, rows);
  EXPECT_EQ(read(DataFormat::csv, write("reversed.csv", reversed)), expected);
  EXPECT_EQ(read(DataFormat::hdf5, folder / "all.h5"), expected);

  write("d_dense.npy", npy_file("<f4", dense, 13));
  write("d_sparse.npy", npy_file("<i8", ids, 26));
  write("d_labels.npy", npy_file("<i4", labels, 1));
  EXPECT_EQ(read(DataFormat::npy, folder / "d_*.npy"), expected);

  write("d_sparse.npy", npy_file("<i8", ids, 26).substr(0, 999));
  EXPECT_TRUE(mentions(refusal(), {"d_sparse.npy", "truncated"}));
  labels.pop_back();
  write("d_labels.npy", npy_file("<i4", labels, 1));
  EXPECT_TRUE(mentions(refusal(), {"d_labels.npy", "99 rows"}));
}

TEST_F(Formats, ConvertKeepsRulesNamesAndTwoReadingsOfAColumn) {
  spec.label.at_least = 4;
  spec.weight = "w";
  spec.dense = {{"a/../b"}, {"."}};
  spec.features.push_back({"hashed", "id", IdKind::hash, "2"});
  spec.train = {{write("a.csv", "y,a/../b,.,id,w\n5,0.1,,123,2\n")},
                {write("b.csv", "y,a/../b,.,id,w\n3,1,2,,1\n")}};
  const auto expected = samples();
  convert_data(test_world(), spec, folder / "all.h5");
  spec.format = DataFormat::hdf5;
  spec.train = {{folder / "all.h5"}};
  EXPECT_EQ(samples(), expected);

  EXPECT_TRUE(mentions(message_of([&] { convert_data(test_world(), spec, folder / "all.h5"); }),
                       {"replace an input"}));
  spec.label.at_least = 3;
  EXPECT_TRUE(mentions(refusal(), {"all.h5", "y at_least 4"}));
}

TEST_F(Formats, ADataSetWithWrongOffsetsIsRefused) {
  spec.format = DataFormat::hdf5;
  const auto use_offsets = [&](const Integers& offsets) {
    spec.train = {{write_data_set("set.h5", [&](const h5::File& file) {
      file.write("/label", Integers{1, -1, 1});
      file.write("/dense/x", std::vector{0.5, 1.5, 2.5});
      file.write("/ids/id", std::vector<std::int16_t>{7, 8, 9, 10});
      file.write("/offsets/id", offsets);
    })}};
  };
  use_offsets({0, 3, 3, 4});
  EXPECT_EQ(samples(),
            (std::vector<Sample>{
                {0, 1, 1, {0.5}, {{7, 8, 9}}}, {1, 0, 1, {1.5}, {{}}}, {2, 1, 1, {2.5}, {{10}}}}));
  spec.features[0].ids = IdKind::index;
  EXPECT_TRUE(mentions(refusal(), {"set.h5: /ids/id, position 3", "id 10"}));

  const std::vector<std::pair<Integers, std::vector<std::string>>> cases = {
      {{0, 3, 4}, {"set.h5: /offsets/id, position 3", "3 samples need 4"}},
      {{0, 3, 2, 4}, {"set.h5: /offsets/id, position 2", "decrease"}},
      {{0, 5, 5, 5}, {"set.h5: /offsets/id, position 1", "past the 4 ids"}},
      {{0, 1, 2, 3}, {"set.h5: /offsets/id, position 3", "short of the 4 ids"}},
      {{1, 2, 3, 4}, {"set.h5: /offsets/id, position 0", "not 0"}},
  };
  for (const auto& [offsets, parts] : cases) {
    use_offsets(offsets);
    EXPECT_TRUE(mentions(refusal(), parts));
  }
}

TEST_F(Formats, ADataSetOfTheWrongShapeIsRefused) {
  spec.format = DataFormat::hdf5;
  const auto refusal_with = [&](const std::function<void(const h5::File&)>& change) {
    spec.train = {{write_data_set("set.h5", [&](const h5::File& file) {
      file.write("/label", Integers{1, 5});
      file.write("/dense/x", Integers{1, 2});
      change(file);
    })}};
    return refusal();
  };
  EXPECT_TRUE(mentions(refusal_with([](auto&) {}), {"/ids has no column 'id'"}));
  EXPECT_TRUE(mentions(refusal_with([](auto& file) { file.write("/ids/id", Integers{1}); }),
                       {"/ids/id has 1 rows, but /dense/x has 2"}));
  EXPECT_TRUE(mentions(refusal_with([](auto& file) {
                         file.write("/ids/id", std::vector{1., 2.});
                       }),
                       {"/ids/id must hold integers"}));
  EXPECT_TRUE(mentions(refusal_with([](auto& file) {
                         file.set_format({data_format.name, 2});
                       }),
                       {"format_version is 2"}));
  EXPECT_TRUE(mentions(refusal_with([](auto& file) {
                         file.write("/ids/id", Integers{1, 2});
                       }),
                       {"/label, position 1", "at_least"}));
  spec.label.at_least = 4;
  EXPECT_EQ(samples(), (std::vector<Sample>{{0, 0, 1, {1}, {{1}}}, {1, 1, 1, {2}, {{2}}}}));
  EXPECT_TRUE(mentions(refusal_of("y,x,id\n"), {"in.csv", "not an HDF5 file"}));
}

}  // namespace
}  // namespace sparsedist
