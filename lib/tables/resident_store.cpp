#include <fmt/format.h>

#include "lib/optim/optimizer.hpp"
#include "lib/tables/shard.hpp"
#include "lib/tables/shard_sizes.hpp"

namespace sparsedist {
namespace {

class ResidentStore final : public RowStore {
 public:
  explicit ResidentStore(const Holdings& held) : held_(held) {
    for (const LocalShard& shard : held.shards) {
      const TableSpec& table = held.tables[shard.table];
      const OptimizerType type = held.optimizer_type(shard.table);
      const Shard tail = tail_of(table, shard);
      const std::int64_t spare_slots = table.is_cached() ? 1 : 0;
      rows_.emplace_back(rows_on_device(table, shard) + spare_slots, shard.columns, type,
                         table.precision);
      tails_.emplace_back(tail.rows, tail.columns, type, table.precision);
    }
  }

  void locate(int shard, ShardView* view) override {
    const auto point = [](ShardView& to, TrainableMatrix& matrix) {
      to.rows = matrix.view();
      to.rounded = matrix.rounded();
    };
    point(view[0], rows_[shard]);
    if (held_.tables[held_.shards[shard].table].tail) point(view[1], tails_[shard]);
  }

  void pool(Stream stream, const Segments& segments) const override { pool_rows(stream, segments); }

  std::vector<StateArray> state() override {
    std::vector<StateArray> state;
    for (int table = 0, first = 0; table < std::ssize(held_.tables); ++table) {
      int end = first;
      while (end < std::ssize(held_.shards) && held_.shards[end].table == table) ++end;
      add_arrays(state, table, false, first, end);
      if (held_.tables[table].tail) add_arrays(state, table, true, first, end);
      first = end;
    }
    return state;
  }

 private:
  /// With the parts of the shards [first, end).
  void add_arrays(std::vector<StateArray>& state, int table, bool of_tail, int first, int end) {
    const TableSpec& spec = held_.tables[table];
    const std::size_t first_array = state.size();
    for (const auto& kind : TrainableMatrix(0, 0, held_.optimizer_type(table)).arrays()) {
      const bool is_weights = *kind.name == '\0';
      const std::string name = is_weights ? of_tail ? "tail" : "weights"
                                          : fmt::format("{}{}", of_tail ? "tail_" : "", kind.name);
      const bool is_rounded = is_weights && spec.precision == Precision::bf16;
      state.push_back({fmt::format("/tables/{}/{}", spec.name, name),
                       {of_tail ? spec.tail->rows : spec.physical_rows()},
                       is_rounded ? StateType::bfloat16 : StateType::float32,
                       !is_weights});
      if (!kind.is_per_row) state.back().shape.push_back(of_tail ? spec.tail->dim : spec.dim);
    }
    for (int number = first; number < end; ++number) {
      const LocalShard& own = held_.shards[number];
      const Shard shard = of_tail ? tail_of(spec, own) : Shard(own);
      TrainableMatrix& matrix = (of_tail ? tails_ : rows_)[number];
      for (StateArray* array = &state[first_array]; const auto& kind : matrix.arrays()) {
        array++->parts.push_back(
            {shard.first_row, shard.rows, kind.is_per_row ? 0 : shard.first_column,
             kind.is_per_row ? 1 : shard.columns,
             kind.data ? static_cast<void*>(kind.data) : matrix.rounded(), own.is_copy()});
      }
    }
  }

  const Holdings& held_;
  std::vector<TrainableMatrix> rows_, tails_;
};

}  // namespace

std::unique_ptr<RowStore> make_resident_store(const Holdings& held) {
  return std::make_unique<ResidentStore>(held);
}

}  // namespace sparsedist
