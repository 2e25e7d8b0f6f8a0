#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/dense/dense_parameters.hpp"
#include "lib/dense/negative_pool.hpp"
#include "lib/graph/buffer_plan.hpp"
#include "lib/kernels/cpu/live_units.hpp"
#include "lib/kernels/matmul.hpp"
#include "lib/kernels/reductions.hpp"
#include "lib/kernels/upload.hpp"

namespace sparsedist {

/// A row space in one batch.
struct Rows {
  std::int64_t count;        ///< with any spare ones, which hold finite values and get no gradient
  const std::int64_t* keys;  ///< on the device; each seeds its row's randomness
};

/// One for each row space.
using Arenas = std::vector<DeviceBuffer<std::byte>>;

/// What all batches of a pipeline share, since only one at a time is in the dense passes.
struct Workspace {
  /// The memory of a node that works across ranks.
  struct Pool {
    DeviceBuffer<float> shared;  ///< a slot for each rank
    DeviceBuffer<float> merged;  ///< one slot, which lasts until the backward pass
  };

  Workspace(const Graph& traced, DenseParameters& dense, std::uint64_t run_seed, bool trains,
            int own_rank, int all_ranks);

  const Graph& graph;
  DenseParameters& parameters;
  std::uint64_t seed;
  bool is_training;
  int rank, ranks;
  Stages stages;
  BufferPlan buffers;
  Arenas arenas;
  Multiplier multiplier;
  cpu::LiveUnits live_units;
  Scratch scratch;
  NegativePool negatives;
  // By node:
  std::map<int, DeviceBuffer<double>> constants;
  std::map<int, Total> losses;
  std::map<int, Pool> pools;

  DeviceBuffer<const double*> loss_values;
};

/// The graph's values for one batch.
class Frame {
 public:
  explicit Frame(Workspace& workspace);

  /// Takes the batch to the device.
  void begin(Stream stream, const Batch& batch, std::int64_t step);
  /// Claims the workspace's arenas for this batch.
  void begin_dense_passes();

  void forward(Stream stream, int node);
  void backward(Stream stream, int node);
  /// Zeroes the gradient columns that the node will be the first to add to.
  void prepare_input_gradients(Stream stream, int node);

  Workspace& workspace() const { return workspace_; }
  const Graph& graph() const { return workspace_.graph; }
  const StagedBatch& batch() const { return batch_; }
  /// What the inputs of a space read.
  const StagedBatch& batch(int space) const;
  const ItemRows& items() const { return items_; }
  /// Of a space of tokens, or the targets among the items.
  const Tokens& tokens(int space) const;
  std::int64_t step() const { return step_[0]; }
  /// For kernels, whose arguments a Replay would not renew.
  const std::int64_t* step_on_device() const { return step_on_device_; }

  Rows rows(int space) const;
  Matrix value(int node);
  /// Empty if the node has none.
  Matrix gradient(int node);
  std::optional<Target> input_gradient(int node, int input);
  Bags& bags(int node) { return bags_[node]; }
  BagStorage& bag_storage(int node) { return bag_storage_[node]; }

  /// For each task, that of all ranks' samples, by which its losses divide.
  std::vector<double> global_weights;

 private:
  void pass_back_nothing(Stream stream, int node);
  void size_arenas(Arenas& arenas, std::int64_t RowBytes::*bytes) const;
  Matrix locate(Arenas& arenas, const Location& location) const;

  Workspace& workspace_;
  StagedBatch batch_;
  std::vector<TokenRows> tokens_ = std::vector<TokenRows>(graph().spaces.size());
  ItemRows items_;
  Upload<std::int64_t> step_{1};
  const std::int64_t* step_on_device_ = nullptr;
  Arenas early_arenas_ = Arenas(graph().spaces.size());
  std::vector<Bags> bags_;
  std::vector<BagStorage> bag_storage_;
};

}  // namespace sparsedist
