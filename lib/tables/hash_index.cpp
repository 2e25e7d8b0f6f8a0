#include "lib/tables/hash_index.hpp"

#include "lib/kernels/upload.hpp"

namespace sparsedist {

template <class T>
T* HashIndex::zeros(std::int64_t count) {
  DeviceBuffer<std::byte>& added = memory_.emplace_back(count * sizeof(T));
  zero_bytes({}, added.data(), added.bytes());
  return reinterpret_cast<T*>(added.data());
}

HashIndex::HashIndex(const Holdings& held, const ShardingPlan& plan,
                     std::span<const ShardView* const> views)
    : PartitionedIndex(held, plan, views, true) {
  for (const OwnShard& shard : shards_) {
    views_.push_back({shard.run, zeros<std::uint64_t>(shard.rows), zeros<RowUse>(shard.rows),
                      zeros<std::uint32_t>(2 * shard.rows),
                      zeros<std::uint32_t>(held.is_training ? 2 * shard.rows : 0),
                      zeros<PartitionHead>(shard.run.partition_count), shard.first_count,
                      *held.tables[shard.table].collision_free});
    clear_keys({}, views_.back());
  }
  device_views_ = uploaded(views_);
  admission_ = {device_views_.data(), static_cast<int>(views_.size()), partitions(),
                zeros<std::uint32_t>(partitions()), zeros<std::uint64_t>(partitions() + 1)};
}

const void* HashIndex::view_of(int shard) const {
  return place_of(shard) < 0 ? nullptr : device_views_.data() + place_of(shard);
}

void HashIndex::admit(Stream stream, std::span<const FoundKeys> groups) {
  std::int64_t keys = 0;
  for (const FoundKeys& group : groups) keys += group.keys.count;
  strangers_.reset(keys);
  admission_.strangers = strangers_.data();
  for (const FoundKeys& group : groups) {
    // After a stale lookup, rows may have changed hands.
    if (group.admissions != admissions_) find(stream, group.keys, group.rows);
    note_uses(stream, admission_, group.keys, group.rows);
  }
  ++admissions_;
  lay_out_buckets(stream, admission_, scan_workspace_);
  for (const FoundKeys& group : groups)
    gather_strangers(stream, admission_, group.keys, group.rows);
  admit_strangers(stream, admission_);
  for (const FoundKeys& group : groups) find_admitted_rows(stream, group.keys, group.rows);
}

void HashIndex::learn(Stream stream, std::int64_t step) {
  for (const OwnShard& shard : shards_) {
    if (pass_after(held_.tables[shard.table], step) != Pass::none)
      close_counts(stream, shard, step);
  }
}

void HashIndex::grown(int table) {
  for (std::size_t i = 0; i < shards_.size(); ++i) {
    if (shards_[i].table == table) link_rows({}, views_[i]);
  }
}

std::vector<StateArray> HashIndex::state() {
  constexpr std::int64_t head_words = sizeof(PartitionHead) / sizeof(std::int64_t);
  std::vector<StateArray> state;
  for (int table = 0; table < std::ssize(held_.tables); ++table) {
    const TableSpec& spec = held_.tables[table];
    if (!spec.collision_free) continue;
    const std::string group = "/tables/" + spec.name;
    StateArray keys{group + "/keys", {spec.rows}, StateType::uint64};
    StateArray uses{group + "/uses", {spec.rows}, StateType::uint32};
    StateArray probes{group + "/probes", {spec.rows, 2}, StateType::uint32};
    StateArray waiting{group + "/waiting", {spec.rows, 2}, StateType::uint32, true};
    StateArray heads{
        group + "/partitions", {Partitions::of(spec).count, head_words}, StateType::int64};
    for (std::size_t i = 0; i < shards_.size(); ++i) {
      if (shards_[i].table != table) continue;
      const HashView& view = views_[i];
      const bool is_copy = shards_[i].first_column > 0;
      keys.parts.push_back({view.skipped_rows, view.row_count, 0, 1, view.keys, is_copy});
      uses.parts.push_back({view.skipped_rows, view.row_count, 0, 1, view.uses, is_copy});
      probes.parts.push_back({view.skipped_rows, view.row_count, 0, 2, view.probes, is_copy});
      waiting.parts.push_back({view.skipped_rows, view.row_count, 0, 2, view.waiting, is_copy});
      heads.parts.push_back(
          {view.first_partition, view.partition_count, 0, head_words, view.heads, is_copy});
    }
    state.insert(state.end(), {keys, uses, probes, heads});
    if (held_.is_training) state.push_back(waiting);
  }
  return state;
}

}  // namespace sparsedist
