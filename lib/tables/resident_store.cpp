#include <fmt/format.h>

#include "lib/optim/optimizer.hpp"
#include "lib/tables/shard.hpp"

namespace sparsedist {
namespace {

class ResidentStore final : public RowStore {
 public:
  explicit ResidentStore(const Holdings& held) : held_(held) {
    for (const LocalShard& shard : held.shards)
      rows_.emplace_back(shard.rows, shard.columns, type_of(shard.table));
  }

  void locate(int shard, ShardView& view) override { view.rows = rows_[shard].view(); }
  void pool(Stream stream, const Segments& segments) const override { pool_rows(stream, segments); }

  std::vector<StateArray> state() override {
    std::vector<StateArray> state;
    std::vector<std::size_t> first_arrays;
    for (int t = 0; const TableSpec& table : held_.tables) {
      first_arrays.push_back(state.size());
      for (const auto& kind : TrainableMatrix(0, 0, type_of(t++)).arrays()) {
        const bool is_weights = *kind.name == '\0';
        state.push_back(
            {.path = fmt::format("/tables/{}/{}", table.name, is_weights ? "weights" : kind.name),
             .shape = {table.physical_rows()},
             .is_training_state = !is_weights});
        if (!kind.is_per_row) state.back().shape.push_back(table.dim);
      }
    }
    for (int s = 0; const LocalShard& shard : held_.shards) {
      StateArray* array = &state[first_arrays[shard.table]];
      for (const auto& [name, data, is_per_row] : rows_[s++].arrays()) {
        array++->parts.push_back({shard.first_row, shard.rows, is_per_row ? 0 : shard.first_column,
                                  is_per_row ? 1 : shard.columns, data, shard.is_copy()});
      }
    }
    return state;
  }

 private:
  OptimizerType type_of(int table) const {
    return held_.optimizers[table] ? held_.optimizers[table]->type : OptimizerType::sgd;
  }

  const Holdings& held_;
  std::vector<TrainableMatrix> rows_;
};

}  // namespace

std::unique_ptr<RowStore> make_resident_store(const Holdings& held) {
  return std::make_unique<ResidentStore>(held);
}

}  // namespace sparsedist
