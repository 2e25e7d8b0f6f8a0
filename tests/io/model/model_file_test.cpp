#include "io/model/model_file.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "io/hdf5/checksum.hpp"
#include "io/model/catalogue_rows.hpp"
#include "lib/batch/batch.hpp"
#include "tests/io/shared_folder.hpp"

namespace sparsedist {
namespace {

using testing::IsSubstring;

enum class Cut { rows, columns, replicas };

/// This rank's part of a matrix whose every element is its own index.
class Matrix {
 public:
  Matrix(const std::string& path, std::int64_t rows, std::int64_t columns, Cut cut)
      : array_{path, {rows, columns}}, part_{0, rows, 0, columns} {
    const auto share = [](std::int64_t& first, std::int64_t& count) {
      first = share_begin(count, test_world().rank(), test_world().size());
      count = share_begin(count, test_world().rank() + 1, test_world().size()) - first;
    };
    if (cut == Cut::rows) share(part_.first_row, part_.rows);
    if (cut == Cut::columns) share(part_.first_column, part_.columns);
    part_.is_copy = cut == Cut::replicas && !test_world().is_root();
    device_.reset(part_.rows * part_.columns);
    part_.data = device_.data();
    if (device_.size() > 0) array_.parts = {part_};
  }

  std::vector<StateArray> state() const { return {array_}; }

  std::vector<float> indices() const {
    std::vector<float> values;
    for (std::int64_t i = 0; i < device_.size(); ++i) {
      const std::int64_t row = part_.first_row + i / part_.columns;
      const std::int64_t cell = row * array_.shape[1] + part_.first_column + i % part_.columns;
      values.push_back(cell);
    }
    return values;
  }

  void set(const std::vector<float>& values) { copy(device_.data(), values.data()); }

  std::vector<float> get() {
    std::vector<float> values(device_.size());
    copy(values.data(), device_.data());
    return values;
  }

 private:
  void copy(float* to, const float* from) {
    copy_bytes(stream_.get(), to, from, device_.bytes());
    test_world().wait([&] { return is_idle(stream_.get()); });
  }

  StateArray array_;
  StateArray::Part part_;
  OwnedStream stream_;
  DeviceBuffer<float> device_;
};

const std::string weights = "/tables/a/../b%/weights";

ModelHeader some_header() {
  ModelHeader header{
      "job: text\n", 3, 7, 2, 100, "abc", {{{"größe", DenseTransform::standard, 1, 2}}}};
  header.history.steps = {{0.5, 0.25, 0.125}, {1, 2, 3}, {8, 8, 1}};
  header.history.events.add({1.5, 2, 1, "save", "", "{}"});
  return header;
}

void save_indices(const std::filesystem::path& path, std::int64_t rows, std::int64_t columns,
                  Cut cut = Cut::rows) {
  Matrix matrix(weights, rows, columns, cut);
  matrix.set(matrix.indices());
  save_model(test_world(), path, some_header(), matrix.state());
}

TEST(Checksum, IsTheDocumentedSum) {
  const std::vector<std::uint32_t> words = {7, 0xffffffff, 0, 12345};
  EXPECT_EQ(checksum(h5::Type::uint32, words.data(), 10, 4),
            21 * 7 + 23 * std::uint64_t{0xffffffff} + 27 * 12345);
  EXPECT_EQ(checksum(std::vector<std::string>{"a", "b"}), 1u * 'a' + 5 * 'b');
}

TEST(Checksum, IsTheSameAtEveryLength) {
  std::vector<std::uint32_t> words;
  std::uint64_t expected = 0;
  for (std::uint64_t i = 5; i < 75; ++i) {
    expected += (2 * i + 1) * words.emplace_back(i * 0x9e3779b9);
    EXPECT_EQ(checksum(h5::Type::uint32, words.data(), 5, std::ssize(words)), expected);
  }
}

TEST(ModelFile, AnyLayoutReadsWhatAnyOtherWrote) {
  const SharedFolder folder;
  for (const Cut written : {Cut::rows, Cut::columns, Cut::replicas}) {
    save_indices(folder / "model.h5", 700, 1001, written);  // several pieces
    const ModelFile file(folder / "model.h5");
    EXPECT_TRUE(file.file().has("/tables/a%2F..%2Fb%25/weights"));
    for (const Cut read : {Cut::rows, Cut::columns, Cut::replicas}) {
      Matrix matrix(weights, 700, 1001, read);
      file.load(test_world(), matrix.state());
      EXPECT_TRUE(matrix.get() == matrix.indices());
    }
  }
}

TEST(ModelFile, KeepsItsHeaderAndAOneRowTable) {
  const SharedFolder folder;
  save_indices(folder / "model.h5", 1, 3);
  const ModelFile file(folder / "model.h5");
  EXPECT_EQ(file.file().dataset(stored_path(weights)).read_all<float>(),
            (std::vector<float>{0, 1, 2}));
  const ModelHeader& header = file.header();
  EXPECT_EQ(header.job, "job: text\n");
  EXPECT_EQ(header.updates, 7);
  EXPECT_FALSE(header.fitted.catalogue);
  EXPECT_EQ(header.fitted.dense.at(0).name, "größe");
  EXPECT_EQ(header.fitted.dense.at(0).deviation, 2);
  EXPECT_EQ(header.history.steps.samples, some_header().history.steps.samples);
  EXPECT_EQ(header.history.events.table, std::vector<std::string>{""});
}

TEST(ModelFile, KeepsACatalogue) {
  const SharedFolder folder;
  const Catalogue saved{.names = {"größe", std::string("a\0 ", 3), "007"},
                        .keys = {~std::uint64_t{0}, 0, 5},
                        .counts = {9, 2, 0},
                        .bags = {{}, {{0, 1, 2, 3}, {4, 5, 6}}, {}, {{0, 0, 2, 2}, {7, 8}}, {}},
                        .dense = {0.5, 1, 1.5, 2, 2.5, 3}};
  ModelHeader header = some_header();
  header.fitted.catalogue = std::make_shared<Catalogue>(saved);
  save_model(test_world(), folder / "model.h5", header, {});
  const ModelFile file(folder / "model.h5");
  const Catalogue& read = *file.header().fitted.catalogue;
  EXPECT_EQ(std::tie(read.names, read.keys, read.counts, read.dense, read.users),
            std::tie(saved.names, saved.keys, saved.counts, saved.dense, saved.users));
  ASSERT_EQ(read.bags.size(), saved.bags.size());
  for (std::size_t c = 0; c < saved.bags.size(); ++c) {
    EXPECT_EQ(read.bags[c].offsets, saved.bags[c].offsets);
    EXPECT_EQ(read.bags[c].ids, saved.bags[c].ids);
  }

  CatalogueRows rows = CatalogueRows::of(saved);
  ++rows.bag_offsets.back();
  EXPECT_PRED_FORMAT2(IsSubstring, "m.h5: the arrays under /catalogue do not fit",
                      message_of([&] { rows.to_catalogue("m.h5"); }));
}

TEST(ModelFile, RefusesAnotherShapeOrMissingState) {
  const SharedFolder folder;
  save_indices(folder / "model.h5", 4, 3);
  const ModelFile file(folder / "model.h5");
  const Matrix wider(weights, 4, 5, Cut::rows);
  EXPECT_PRED_FORMAT2(IsSubstring, "is float32 [4, 3], but this job needs float32 [4, 5]",
                      message_of([&] { file.load(test_world(), wider.state()); }));
  const std::vector<StateArray> moment = {{"/tables/t/m", {4}, StateType::float32, true}};
  EXPECT_PRED_FORMAT2(IsSubstring, "/tables/t/m is missing",
                      message_of([&] { file.load(test_world(), moment); }));
}

TEST(ModelFile, NoFlippedBitChangesWhatIsLoaded) {
  if (test_world().size() > 1) GTEST_SKIP() << "runs on one rank";
  const SharedFolder folder;
  save_indices(folder / "model.h5", 20, 4);
  const auto flip = [&](std::int64_t bit) {
    std::fstream file(folder / "model.h5", std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(bit / 8).get();
    file.seekp(bit / 8).put(static_cast<char>(byte ^ (1 << bit % 8)));
  };
  const std::int64_t bits = 8 * std::filesystem::file_size(folder / "model.h5");
  int refused = 0;
  for (std::int64_t bit = 0; bit < bits; bit += 331) {
    flip(bit);
    try {
      const ModelFile file(folder / "model.h5");
      Matrix matrix(weights, 20, 4, Cut::rows);
      file.load(test_world(), matrix.state());
      EXPECT_EQ(matrix.get(), matrix.indices()) << "bit " << bit;  // it was padding
      EXPECT_EQ(file.header().job, some_header().job) << "bit " << bit;
      EXPECT_EQ(file.header().history.steps.loss, some_header().history.steps.loss);
    } catch (const InputError&) {
      ++refused;
    }
    flip(bit);
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace sparsedist
