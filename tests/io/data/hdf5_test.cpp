#include <fstream>

#include "io/files/whole_file.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

using Hdf5 = DataTest;

TEST_F(Hdf5, AnyNameIsOnePartOfAPath) {
  std::vector<std::string> names{"", ".", "..", "%", "%2F", "/", "a/b", "東京 %"};
  const h5::File file = h5::File::open(write_data_set("names.h5", [&](const h5::File& created) {
    for (const std::string& name : names) created.write_string("/g/" + h5::escape(name), name);
  }));
  std::vector<std::string> found;
  for (const std::string& part : file.children("/g")) {
    found.push_back(h5::unescape(part));
    EXPECT_EQ(file.dataset("/g/" + part).read_string(), found.back());
  }
  EXPECT_TRUE(std::ranges::is_permutation(found, names));
}

TEST_F(Hdf5, AFileIsReplacedOnlyByACommit) {
  const std::string name = fmt::format("rank{}/out", test_world().rank());
  const std::filesystem::path target = folder / name;
  std::filesystem::create_directory(target.parent_path());
  for (const auto& [text, commits] : {std::pair{"first", true}, {"second", false}}) {
    WholeFile whole(target);
    std::ofstream(whole.draft()) << text;
    if (commits) whole.commit();
  }
  EXPECT_EQ(content_of(target), "first");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(target.parent_path()), {}), 1);
}

TEST_F(Hdf5, OnlyDraftsWithNoLivingOwnerAreRemoved) {
  const std::filesystem::path own = folder / fmt::format("rank{}", test_world().rank());
  std::filesystem::create_directories(own / "dead.draft-0123abcd.cache");
  for (const char* name : {"dead.draft-0123abcd", "mine.draft-2"})
    std::ofstream(own / name) << "text";
  const WholeFile living(own / "living");
  remove_dead_drafts(own);
  EXPECT_TRUE(exists(living.draft()) && exists(own / "mine.draft-2"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(own), {}), 2);
}

}  // namespace
}  // namespace sparsedist
