#include <nccl.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "mpi/backend.hpp"
#include "mpi/collectives.hpp"
#include "mpi/cuda_check.hpp"
#include "mpi/environment.hpp"
#include "mpi/nccl_transport.hpp"
#include "mpi/staged_transport.hpp"

namespace sparsedist {
namespace {

struct Gpu {
  std::string uuid;
  std::string name;

  auto members() { return std::tie(uuid, name); }
};

bool ranks_share_a_gpu = false;

/// As nvidia-smi -L prints it.
std::string format_uuid(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", uuid.bytes[i] & 0xff);
  }
  return text;
}

std::vector<Gpu> visible_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw Error("found no CUDA device ({}); on CPUs, use the CPU build",
                cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
  }
  std::vector<Gpu> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, ordinal), "describe a GPU");
    gpus.push_back({format_uuid(properties.uuid), properties.name});
  }
  return gpus;
}

/// Each rank's ordinal. Ordinals differ between ranks, so GPUs are told apart by UUID. Ranks with
/// the least choice go first, and each takes the first of its least used GPUs.
std::vector<int> deal_gpus(const std::vector<std::vector<Gpu>>& visible) {
  std::vector<int> order(visible.size()), ordinals(visible.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int rank) { return visible[rank].size(); });
  std::map<std::string, int> users;
  for (const int rank : order) {
    const auto gpu =
        std::ranges::min_element(visible[rank], {}, [&](const Gpu& g) { return users[g.uuid]; });
    ++users[gpu->uuid];
    ordinals[rank] = static_cast<int>(gpu - visible[rank].begin());
  }
  return ordinals;
}

}  // namespace

std::string claim_device(World& world) {
  const auto visible = all_gather(world, visible_gpus());
  const std::vector<int> ordinals = deal_gpus(visible);

  std::map<std::string, int> owners;
  for (int rank = 0; rank < world.size(); ++rank) {
    const auto [owner, is_first] = owners.emplace(visible[rank][ordinals[rank]].uuid, rank);
    if (is_first) continue;
    ranks_share_a_gpu = true;
    if (environment_switch("SPARSEDIST_SHARE_GPU")) continue;
    throw Error(
        "ranks {} and {} on {} would share {}; start one rank a GPU, or set "
        "SPARSEDIST_SHARE_GPU=1",
        owner->second, rank, world.placements()[rank].host, owner->first);
  }

  // NCCL reads these once, at its first call. The first lets communicators overlap safely; the
  // second passes each rank off as a host, since NCCL refuses two ranks of one host on one GPU.
  setenv("NCCL_LAUNCH_ORDER_IMPLICIT", "1", 0);
  if (ranks_share_a_gpu) setenv("NCCL_HOSTID", fmt::format("rank-{}", world.rank()).c_str(), 0);

  use_device(ordinals[world.rank()]);
  const Gpu& own = visible[world.rank()][ordinals[world.rank()]];
  return fmt::format("{} ({})", own.name, own.uuid);
}

std::vector<std::pair<std::string, std::string>> device_library_versions() {
  int cuda = CUDART_VERSION, nccl = 0;
  cudaRuntimeGetVersion(&cuda);
  ncclGetVersion(&nccl);
  return {{"cuda", fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10)},
          {"nccl", fmt::format("{}.{}.{}", nccl / 10000, nccl % 10000 / 100, nccl % 100)}};
}

std::unique_ptr<Transport> make_transport(World& world, TransportKind kind) {
  kind = resolve(kind);
  // NVIDIA does not support NCCL on a shared GPU, so there it must be asked for by name.
  const bool staged =
      kind == TransportKind::automatic ? ranks_share_a_gpu : kind == TransportKind::mpi;
  return staged ? make_staged_transport(world) : make_nccl_transport(world);
}

}  // namespace sparsedist
