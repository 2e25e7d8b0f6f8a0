// Seeded mutations of good files. Each rank tries its own.

#include <fstream>

#include "tests/io/data/fixture.hpp"
#include "tests/io/data/fuzz_target.hpp"

namespace sparsedist {
namespace {

class Fuzz : public DataTest {
 protected:
  static constexpr const char* good_text =
      "title\ny,x,id,tags,w\r\n1,0.5,12,a|b,1\n0,NA,7,\"c,\n\"\"d\",2\n\n1, -3e2 ,99.0,é,0\n";

  /// Expects some mutants to be accepted and some refused, and none to do anything else.
  void try_mutants(const std::string& good, DataFormat format, int trials, bool may_resize) const {
    constexpr std::string_view telling = ",;\t\"\"\n\r|.-0e \xff";
    const std::string path = folder / fmt::format("mutant{}", test_world().rank());
    std::mt19937 random(test_world().rank());
    int accepted = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::string bytes = good;
      for (int edits = 1 + random() % 4; edits > 0 && !bytes.empty(); --edits) {
        const char byte = random() % 2 ? telling[random() % telling.size()] : char(random());
        bytes.replace(random() % bytes.size(), may_resize ? random() % 4 : 1,
                      may_resize ? random() % 3 : 1, byte);
      }
      std::filesystem::remove(path);  // truncating would wait for the disk
      std::ofstream(path) << bytes;
      EXPECT_NO_THROW(accepted += read_arbitrary_file(path, format)) << "trial " << trial;
    }
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, trials);
  }
};

TEST_F(Fuzz, Text) { try_mutants(good_text, DataFormat::csv, 2000, true); }

TEST_F(Fuzz, DataSet) {
  spec.weight = "w";
  spec.features.push_back({"a", "tags", IdKind::hash, "|"});
  train_on(good_text);
  convert_data(test_world(), spec, folder / "good.h5");
  try_mutants(content_of(folder / "good.h5"), DataFormat::hdf5, 300, false);
}

}  // namespace
}  // namespace sparsedist
