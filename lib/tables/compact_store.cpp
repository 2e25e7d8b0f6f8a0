#include "lib/tables/compact_store.hpp"

#include "lib/kernels/upload.hpp"

namespace sparsedist {

std::int64_t compact_bytes(const TableSpec& table, const Shard& shard) {
  const CompactSpec& spec = table.compact.value();
  const std::int64_t id_bytes = sizeof(std::int64_t);
  const std::int64_t scale_bias_bytes = spec.bits < 32 ? 2 * sizeof(float) : 0;
  const std::int64_t rows =
      spec.kept_below(shard.first_row + shard.rows) - spec.kept_below(shard.first_row);
  return rows * (id_bytes + scale_bias_bytes + (table.dim * spec.bits + 7) / 8) +
         spec.fallback_rows * table.dim * std::int64_t{sizeof(float)};
}

CompactStore::CompactStore(const std::vector<TableSpec>& tables, const ShardingPlan& plan,
                           int rank) {
  for (int t = 0; t < std::ssize(tables); ++t) add_table(t, tables[t], plan[t], rank);
}

template <class T>
const T* CompactStore::add_part(StateArray& array, std::int64_t first_row, std::int64_t rows,
                                bool is_copy) {
  const std::int64_t columns = array.shape.size() > 1 ? array.shape[1] : 1;
  void* data = memory_.emplace_back(rows * columns * sizeof(T)).data();
  if (data) array.parts.push_back({first_row, rows, 0, columns, data, is_copy});
  return static_cast<const T*>(data);
}

void CompactStore::add_table(int index, const TableSpec& table, const TablePlan& plan, int rank) {
  const CompactSpec& spec = table.compact.value();
  const bool is_quantised = spec.bits < 32;
  const std::string group = "/tables/" + table.name;
  const std::int64_t code_bytes = is_quantised ? (table.dim * spec.bits + 7) / 8 : 0;
  StateArray ids{group + "/ids", {spec.kept}, StateType::int64};
  StateArray floats{group + (is_quantised ? "/scale_bias" : "/weights"),
                    {spec.kept, is_quantised ? 2 : table.dim}};
  StateArray codes{group + "/codes", {spec.kept, code_bytes}, StateType::uint8};
  StateArray fallback{group + "/fallback", {spec.fallback_rows, table.dim}};

  for (int s = 0; s < std::ssize(plan.shards); ++s) {
    const Shard& shard = plan.shards[s];
    if (shard.rank != rank) continue;
    const std::int64_t first = spec.kept_below(shard.first_row);
    const std::int64_t count = spec.kept_below(shard.first_row + shard.rows) - first;
    const bool is_copy = plan.sharding == Sharding::data_parallel && s > 0;
    views_[{index, s}] =
        uploaded<CompactView>({{.ids = add_part<std::int64_t>(ids, first, count, is_copy),
                                .count = count,
                                .first_id = shard.first_row,
                                .bits = spec.bits,
                                .floats = add_part<float>(floats, first, count, is_copy),
                                .codes = add_part<std::uint8_t>(codes, first, count, is_copy),
                                .fallback = add_part<float>(fallback, 0, spec.fallback_rows, s > 0),
                                .fallback_rows = spec.fallback_rows}});
  }

  state_.insert(state_.end(), {ids, floats});
  if (is_quantised) state_.push_back(codes);
  if (spec.fallback_rows > 0) state_.push_back(fallback);
}

}  // namespace sparsedist
