// Times saving and loading a job's model against a plain synced write and a plain read of as many
// bytes, by as many ranks. Both are read from the page cache, and again after being dropped from
// it.
//
//   mpirun -n 2 build/bin/bench_checkpoint jobs/bench-kaggle.yaml FOLDER

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "io/files/whole_file.hpp"
#include "io/job/job.hpp"
#include "io/model/model_file.hpp"
#include "lib/kernels/runtime.hpp"
#include "lib/models/models.hpp"
#include "lib/pipeline/model.hpp"
#include "lib/planner/planner.hpp"
#include "mpi/collectives.hpp"
#include "tests/benchmarks/timing.hpp"

namespace sparsedist {
namespace {

constexpr int repeats = 3;
constexpr std::int64_t block_bytes = 1 << 20;

double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024 / 1e6;
}

void write_plainly(const std::filesystem::path& path, std::int64_t bytes) {
  const std::string block(block_bytes, 'x');
  std::ofstream file(path, std::ios::binary);
  for (; bytes > 0; bytes -= block_bytes) file.write(block.data(), std::min(bytes, block_bytes));
  if (!file.flush()) throw Error("{}: cannot write the file", path.string());
  sync_to_disk(path);
}

void read_plainly(const std::filesystem::path& path) {
  std::string block(block_bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  while (file.read(block.data(), block_bytes)) continue;
}

void drop_from_cache(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY);
  posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  close(file);
}

/// From the cache, then from the disk.
template <class Read>
std::pair<double, double> timed_reads(World& world, const std::filesystem::path& path,
                                      Read&& read) {
  const double cached = seconds_of(world, read);
  drop_from_cache(path);
  return {cached, seconds_of(world, read)};
}

void run(World& world, const Job& job, const std::filesystem::path& folder) {
  const KernelRuntime kernels(world.placement().threads);
  const auto transport = make_transport(world);
  const Graph graph = trace_model(job.model, declared_schema(job.data), job.tables);
  Model model(world, *transport, graph,
              plan_sharding({graph, {job.train.batch, job.train.precision, job.optimizers}},
                            Cluster::uniform(world.size())),
              {.optimizers = job.optimizers});
  const auto path = folder / "bench_checkpoint.h5";
  const auto plain = folder / fmt::format("bench_checkpoint.{}", world.rank());
  const double resident = peak_megabytes();

  for (int i = 0; i < repeats; ++i) {
    const double save = seconds_of(world, [&] { save_model(world, path, {}, model.state()); });
    const auto [load, cold_load] =
        timed_reads(world, path, [&] { ModelFile(path).load(world, model.state()); });
    const std::int64_t bytes = std::filesystem::file_size(path);
    world.barrier();
    if (world.is_root()) std::filesystem::remove(path);
    const double write = seconds_of(world, [&] { write_plainly(plain, bytes / world.size()); });
    const auto [read, cold_read] = timed_reads(world, plain, [&] { read_plainly(plain); });
    std::filesystem::remove(plain);
    if (!world.is_root()) continue;
    const double megabytes = bytes / 1e6;
    fmt::print(
        "{:.0f} MB: save {:.0f} MB/s, {:.2f} of a plain write; load from the cache {:.0f} MB/s, "
        "{:.2f} of a plain read; from the disk {:.0f} MB/s, {:.2f}\n",
        megabytes, megabytes / save, write / save, megabytes / load, read / load,
        megabytes / cold_load, cold_read / cold_load);
  }
  const auto extra = gather(world, peak_megabytes() - resident);
  if (world.is_root()) fmt::print("extra memory: {:.0f} MB a rank\n", std::ranges::max(extra));
}

}  // namespace
}  // namespace sparsedist

int main(int argc, char** argv) {
  using namespace sparsedist;
  World world;
  try {
    if (argc != 3) throw InputError("usage: bench_checkpoint JOB.yaml FOLDER");
    run(world, load_job(argv[1]), argv[2]);
  } catch (const std::exception& error) {
    world.fail(error);
  }
}
