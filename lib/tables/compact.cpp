#include "lib/kernels/compact_lookup.hpp"
#include "lib/kernels/upload.hpp"
#include "lib/tables/shard.hpp"

namespace sparsedist {
namespace {

/// The rows that a shard keeps, among all that its table does.
struct KeptRows {
  KeptRows(const TableSpec& table, const Shard& shard)
      : first(table.compact->kept_below(shard.first_row)),
        count(table.compact->kept_below(shard.first_row + shard.rows) - first) {}

  std::int64_t first, count;
};

std::int64_t code_bytes(const TableSpec& table) {
  return (table.dim * table.compact->bits + 7) / 8;
}

/// Allocates a run of the array's rows.
template <class T>
const T* add_part(std::vector<DeviceBuffer<std::byte>>& memory, StateArray& array,
                  std::int64_t first_row, std::int64_t rows, bool is_copy) {
  const std::int64_t columns = array.shape.size() > 1 ? array.shape[1] : 1;
  void* data = memory.emplace_back(rows * columns * sizeof(T)).data();
  if (data) array.parts.push_back({first_row, rows, 0, columns, data, is_copy});
  return static_cast<const T*>(data);
}

class SortedIndex final : public KeyIndex {
 public:
  explicit SortedIndex(const Holdings& held) {
    for (const TableSpec& table : held.tables)
      state_.push_back({"/tables/" + table.name + "/ids", {table.compact->kept}, StateType::int64});
    std::vector<SortedView> views;
    for (const LocalShard& shard : held.shards) {
      const auto [first, count] = KeptRows(held.tables[shard.table], shard);
      const auto* ids =
          add_part<std::int64_t>(memory_, state_[shard.table], first, count, shard.is_copy());
      const TableSpec& table = held.tables[shard.table];
      views.push_back({ids, count, table.collision_free ? 0 : shard.first_row,
                       Partitions::of(table, *table.compact)});
    }
    views_ = uploaded(views);
  }

  const void* view_of(int shard) const override { return views_.data() + shard; }
  void find(Stream stream, const Keys& keys, std::uint32_t* rows) const override {
    find_sorted_rows(stream, keys, rows);
  }
  std::vector<StateArray> state() override { return state_; }

 private:
  std::vector<StateArray> state_;
  std::vector<DeviceBuffer<std::byte>> memory_;
  DeviceBuffer<SortedView> views_;
};

class QuantisedStore final : public RowStore {
 public:
  explicit QuantisedStore(const Holdings& held) {
    std::vector<CompactView> views;
    for (int t = 0; const TableSpec& table : held.tables) {
      const CompactSpec& spec = *table.compact;
      const bool has_codes = spec.bits < 32;
      const std::string group = "/tables/" + table.name;
      StateArray floats{group + (has_codes ? "/scale_bias" : "/weights"),
                        {spec.kept, has_codes ? 2 : table.dim}};
      StateArray codes{
          group + "/codes", {spec.kept, has_codes ? code_bytes(table) : 0}, StateType::uint8};
      StateArray fallback{group + "/fallback", {spec.fallback_rows, spec.fallback_dim}};
      while (views.size() < held.shards.size() && held.shards[views.size()].table == t) {
        const LocalShard& shard = held.shards[views.size()];
        const auto [first, count] = KeptRows(table, shard);
        views.push_back({count, spec.bits,
                         add_part<float>(memory_, floats, first, count, shard.is_copy()),
                         add_part<std::uint8_t>(memory_, codes, first, count, shard.is_copy()),
                         add_part<float>(memory_, fallback, 0, spec.fallback_rows, shard.index > 0),
                         spec.fallback_dim});
      }
      state_.push_back(floats);
      if (has_codes) state_.push_back(codes);
      if (spec.fallback_rows > 0) state_.push_back(fallback);
      ++t;
    }
    views_ = uploaded(views);
  }

  void locate(int shard, ShardView* view) override { view->compact = views_.data() + shard; }
  void pool(Stream stream, const Segments& segments) const override {
    pool_compact_rows(stream, segments);
  }
  std::vector<StateArray> state() override { return state_; }

 private:
  std::vector<StateArray> state_;
  std::vector<DeviceBuffer<std::byte>> memory_;
  DeviceBuffer<CompactView> views_;
};

}  // namespace

std::unique_ptr<KeyIndex> make_sorted_index(const Holdings& held) {
  return std::make_unique<SortedIndex>(held);
}

std::unique_ptr<RowStore> make_quantised_store(const Holdings& held) {
  return std::make_unique<QuantisedStore>(held);
}

std::int64_t compact_bytes(const TableSpec& table, const Shard& shard) {
  const std::int64_t id_bytes = sizeof(std::int64_t);
  const std::int64_t scale_bias_bytes = table.compact->bits < 32 ? 2 * sizeof(float) : 0;
  return KeptRows(table, shard).count * (id_bytes + scale_bias_bytes + code_bytes(table)) +
         table.compact->fallback_rows * table.compact->fallback_dim * std::int64_t{sizeof(float)};
}

}  // namespace sparsedist
