// Shows where the ranks run, and tries each communicator.

#include <algorithm>
#include <chrono>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "lib/kernels/runtime.hpp"
#include "mpi/buffer.hpp"
#include "mpi/collectives.hpp"
#include "mpi/transport.hpp"

namespace sparsedist {
namespace {

/// Runs collectives on values whose right results are known.
class CollectiveTrial {
 public:
  static constexpr std::int64_t large = 1 << 20;  // floats

  CollectiveTrial(World& world, Transport& transport) : world_(world), transport_(transport) {}

  /// Seconds to exchange about `count` floats a rank, split evenly over the ranks.
  double all_to_all(Channel channel, std::int64_t count) {
    const std::int64_t block = std::max<std::int64_t>(1, count / world_.size());
    fill(block * world_.size());
    std::vector<Block> send, receive;
    for (int peer = 0; peer < world_.size(); ++peer) {
      send.push_back(std::as_writable_bytes(input_.span().subspan(peer * block, block)));
      receive.push_back(std::as_writable_bytes(output_.span().subspan(peer * block, block)));
    }
    const double seconds =
        best_time([&] { return transport_.all_to_all(channel, stream_.get(), send, receive); });
    expect("all-to-all",
           [&](std::int64_t i) { return value(i / block, world_.rank() * block + i % block); });
    return seconds;
  }

  double all_reduce(Channel channel, std::int64_t count) {
    fill(count);
    const double seconds =
        best_time([&] { return transport_.all_reduce(channel, stream_.get(), output_.span()); });
    expect("all-reduce", [&](std::int64_t i) {
      float sum = 0;
      for (int rank = 0; rank < world_.size(); ++rank) sum += value(rank, i);
      return sum;
    });
    return seconds;
  }

 private:
  /// Small integers, so that a sum is exact in any order.
  static float value(std::int64_t rank, std::int64_t i) { return (rank * 31 + i) % 251; }

  void fill(std::int64_t count) {
    host_.reset(count);
    for (std::int64_t i = 0; i < count; ++i) host_[i] = value(world_.rank(), i);
    input_.assign(stream_.get(), host_);
    output_.reset(count);
  }

  /// The slowest rank's time, in the best of a few rounds; the first also opens the connections.
  template <class Start>
  double best_time(Start start) {
    double best = 1e300;
    for (int round = 0; round < 5; ++round) {
      output_.assign(stream_.get(), input_);
      drain();
      world_.barrier();
      const auto begin = std::chrono::steady_clock::now();
      const Request request = start();
      world_.wait([&] { return transport_.finish(request); });
      drain();
      const std::chrono::duration<double> own = std::chrono::steady_clock::now() - begin;
      const auto keep_longer = [](double& into, double other) { into = std::max(into, other); };
      best = std::min(best, sparsedist::all_reduce(world_, own.count(), keep_longer));
    }
    return best;
  }

  template <class Expected>
  void expect(const char* collective, Expected expected) {
    host_.assign(stream_.get(), output_);
    drain();
    for (std::int64_t i = 0; i < host_.size(); ++i) {
      if (host_[i] == expected(i)) continue;
      throw Error("the {} gave {} at position {}, and not {}", collective, host_[i], i,
                  expected(i));
    }
  }

  void drain() {
    world_.wait([&] { return is_idle(stream_.get()); });
  }

  World& world_;
  Transport& transport_;
  OwnedStream stream_;
  PinnedBuffer<float> host_;
  DeviceBuffer<float> input_, output_;
};

void show_ranks(const World& world) {
  std::size_t host_width = 4, cores_width = 5;
  for (const Placement& rank : world.placements()) {
    host_width = std::max(host_width, rank.host.size());
    cores_width = std::max(cores_width, format_cores(rank.cores).size());
  }
  const auto row = [&](auto rank, auto host, auto cores, auto threads, auto device) {
    say(world, fmt::format("{:>4}  {:{}}  {:{}}  {:>7}  {}", rank, host, host_width, cores,
                           cores_width, threads, device));
  };
  row("rank", "host", "cores", "threads", "device");
  for (int rank = 0; const Placement& place : world.placements()) {
    row(rank++, place.host.c_str(), format_cores(place.cores), place.threads, place.device.c_str());
  }
}

void show_versions(World& world) {
  std::string versions = fmt::format("sparsedist {} ({})", SPARSEDIST_VERSION, backend_name());
  for (const auto& libraries : {communication_library_versions(), kernel_library_versions()}) {
    for (const auto& [name, version] : libraries) versions += fmt::format("; {} {}", name, version);
  }
  say(world, fmt::format("\n{}\nbf16 products: {}", versions,
                         has_native_bf16() ? "native" : "absent, so models train in fp32"));
  const auto all = gather(world, versions);
  const auto odd = std::ranges::find_if(all, [&](const auto& other) { return other != versions; });
  if (odd != all.end()) warn(world, fmt::format("rank {} differs: {}", odd - all.begin(), *odd));
}

void try_collectives(World& world) {
  const auto transport = make_transport(world);
  CollectiveTrial trial(world, *transport);
  say(world, fmt::format("\ntransport: {}\ncommunicator  collective   latency  4 MiB a rank",
                         transport->name()));
  for (const auto& [channel, name] : {std::pair{Channel::ids, "ids"},
                                      {Channel::embeddings, "embeddings"},
                                      {Channel::dense, "dense"}}) {
    const bool sums = channel == Channel::dense;
    const auto run = sums ? &CollectiveTrial::all_reduce : &CollectiveTrial::all_to_all;
    const double latency = (trial.*run)(channel, 1);
    const double seconds = (trial.*run)(channel, CollectiveTrial::large);
    world.barrier();  // every rank has checked its results
    say(world, fmt::format("{:12}  {}  {:5.0f} us  {:7.2f} GB/s  correct", name,
                           sums ? "all-reduce" : "all-to-all", latency * 1e6,
                           CollectiveTrial::large * sizeof(float) / seconds / 1e9));
  }
}

}  // namespace

Status doctor_command(World& world, const DoctorOptions&) {
  world.set_timeout(std::chrono::seconds(60));  // a broken network should not take ten minutes
  show_ranks(world);
  warn(world, placement_advice(world.placements()));

  world.enter_phase("starting the kernels");
  const KernelRuntime runtime(world.placement().threads);
  show_versions(world);

  world.enter_phase("trying the communicators");
  try_collectives(world);
  return Status::done;
}

}  // namespace sparsedist
