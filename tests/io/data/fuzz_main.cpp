// The entry point of libFuzzer; see fuzz.sh.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/io/data/fuzz_target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace sparsedist;
  static const auto format = from_name<DataFormat>(std::getenv("FUZZ_FORMAT")).value();
  std::filesystem::remove("input");  // truncating would wait for the disk
  std::ofstream("input").write(reinterpret_cast<const char*>(bytes), size);
  read_arbitrary_file("input", format);
  return 0;
}
