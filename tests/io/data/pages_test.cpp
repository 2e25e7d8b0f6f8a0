// What a shared file system sees of us: who writes which page, and how large the transfers are.

#include <sys/syscall.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "io/model/model_file.hpp"
#include "mpi/buffer.hpp"
#include "tests/io/data/fixture.hpp"

namespace sparsedist {
namespace {

struct Access {
  auto members() { return std::tie(file, position, bytes); }

  std::string file;
  std::int64_t position, bytes;
};

class AccessLog {
 public:
  void add(int descriptor, std::int64_t position, std::int64_t bytes) {
    std::error_code unknown;
    const std::scoped_lock lock(mutex_);
    accesses_.push_back(
        {std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), unknown),
         position, bytes});
  }
  std::vector<Access> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(accesses_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Access> accesses_;
};

AccessLog reads, writes;

/// Returns how many writes there were, on all ranks.
std::int64_t expect_one_writer_a_page() {
  std::map<std::pair<std::string, std::int64_t>, int> writers;
  std::int64_t count = 0;
  for (int rank = 0; const auto& of_rank : all_gather(test_world(), writes.take())) {
    EXPECT_FALSE(of_rank.empty()) << "rank " << rank << " wrote nothing";
    for (const auto& [file, position, bytes] : of_rank) {
      for (auto page = position / page_bytes; page * page_bytes < position + bytes; ++page) {
        EXPECT_EQ(writers.try_emplace({file, page}, rank).first->second, rank)
            << file << ", page " << page;
      }
      ++count;
    }
    ++rank;
  }
  return count;
}

class Pages : public DataTest {
 protected:
  Pages() {
    spec.format = DataFormat::synthetic;
    spec.synthetic = {.samples = 400'003, .dense = 1};
    spec.dense = {{"I1"}};
    spec.features = {{"a", "a", IdKind::modulo, "", 1'000'000, 5},
                     {"b", "b", IdKind::modulo, "", 99}};
    writes.take();
  }
};

TEST_F(Pages, OfTheCacheAndOfADataSetHaveOneWriterEach) {
  open();
  expect_one_writer_a_page();
  convert_data(test_world(), spec, folder / "all.h5");
  expect_one_writer_a_page();
}

TEST_F(Pages, OfAModelHaveOneWriterEachAndTakeFewWrites) {
  constexpr std::int64_t rows = 100'003, columns = 13;
  const auto share = [](std::int64_t count) {
    const std::int64_t first = share_begin(count, test_world().rank(), test_world().size());
    return std::pair(first,
                     share_begin(count, test_world().rank() + 1, test_world().size()) - first);
  };
  DeviceBuffer<float> values(rows * columns);
  zero_bytes({}, values.data(), values.bytes());
  test_world().wait([] { return is_idle({}); });
  for (const StateArray::Part& part :
       {StateArray::Part{share(rows).first, share(rows).second, 0, columns, values.data()},
        StateArray::Part{0, rows, share(columns).first, share(columns).second, values.data()}}) {
    const StateArray table{.path = "/tables/t/weights", .shape = {rows, columns}, .parts = {part}};
    save_model(test_world(), folder / "model.h5", {}, {&table, 1});
    EXPECT_LT(expect_one_writer_a_page(), 150);  // most of them for HDF5's own structure
  }
}

TEST_F(Pages, AreWhatShuffledLoadingReads) {
  const Data data = open();
  reads.take();
  drain(*training_batches(data, {512, 0, 0, 3}));
  const std::vector<Access> made = reads.take();
  EXPECT_FALSE(made.empty());
  for (const Access& read : made) EXPECT_GE(read.bytes, 1 << 16);
}

}  // namespace
}  // namespace sparsedist

extern "C" ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t position) {
  sparsedist::writes.add(descriptor, position, static_cast<std::int64_t>(count));
  return syscall(SYS_pwrite64, descriptor, bytes, count, position);
}

extern "C" ssize_t pwrite64(int descriptor, const void* bytes, size_t count, off_t position) {
  return pwrite(descriptor, bytes, count, position);
}

extern "C" ssize_t pread(int descriptor, void* bytes, size_t count, off_t position) {
  sparsedist::reads.add(descriptor, position, static_cast<std::int64_t>(count));
  return syscall(SYS_pread64, descriptor, bytes, count, position);
}
