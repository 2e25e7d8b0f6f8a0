#include "lib/tables/row_cache.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "lib/kernels/upload.hpp"
#include "lib/tables/shard_sizes.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

RowCache::RowCache(const Holdings& held, std::span<ShardView* const> views,
                   const std::filesystem::path& folder)
    : held_(held) {
  std::int64_t host_bytes = 0, disk_bytes = 0;
  for (int number = 0; number < std::ssize(held.shards); ++number) {
    const LocalShard& shard = held.shards[number];
    const TableSpec& table = held.tables[shard.table];
    if (!table.is_cached()) continue;
    std::int64_t& bytes = table.store == Store::disk ? disk_bytes : host_bytes;
    add_shard(number, *views[number], bytes);
    bytes += backing_bytes(table, shard, held.optimizer_type(shard.table));
  }
  if (!is_used()) return;
  if (host_bytes > 0) host_.emplace(host_bytes);
  if (disk_bytes > 0) disk_.emplace(folder, disk_bytes);
  if (disk_) porter_.emplace([this] { exchange_parcels(); });

  hands_ = uploaded(std::vector<ClockHand>(views_.size()));
  needed_.reset(std::ssize(views_));
  for (int v = 0; v < std::ssize(views_); ++v) {
    CacheView& view = views_[v];
    view.hand = hands_.data() + v;
    view.needed = &(needed_[v] = 0);
    if (!shards_[v].is_on_disk) view.records = host_->data() + shards_[v].offset;
    clear_cache({}, view);
  }
  device_views_ = uploaded(views_);
  counts_.reset(2);
  counts_on_host_.reset(2);
  turn_.reset(1);
  hold_.views = device_views_.data();
  hold_.view_count = static_cast<int>(views_.size());
  hold_.counts = counts_.data();
}

void RowCache::add_shard(int number, ShardView& rows, std::int64_t offset) {
  const LocalShard& shard = held_.shards[number];
  const TableSpec& table = held_.tables[shard.table];
  const std::int64_t slots = rows_on_device(table, shard);
  shards_.push_back({number, &rows, table.store == Store::disk, offset,
                     DeviceBuffer<std::uint32_t>(shard.rows + 2 * slots + 1)});
  std::uint32_t* words = shards_.back().words.data();
  rows.slots = words;
  CacheView view{.row_count = rows.row_count,
                 .slot_count = static_cast<std::uint32_t>(slots),
                 .slots = words,
                 .rows = words + shard.rows,
                 .stamps = words + shard.rows + slots,
                 .is_trained = held_.optimizers[shard.table].has_value()};
  const auto field = [&](void* data, int bytes) {
    const RecordField added{static_cast<std::byte*>(data), data ? bytes : 0, view.record_bytes};
    view.record_bytes += round_up(added.bytes, sizeof(float));
    return added;
  };
  const int floats = rows.dim * static_cast<int>(sizeof(float));
  view.fields[0] =
      rows.rounded ? field(rows.rounded, floats / 2) : field(rows.rows.weights, floats);
  view.fields[1] = field(rows.rows.squares, rows.has_row_sums ? int{sizeof(float)} : floats);
  view.fields[2] = field(rows.rows.momentum, floats);
  views_.push_back(view);
  if (table.store != Store::disk) return;
  disk_slots_ += slots;
  hold_.parcel_bytes =
      std::max<std::int64_t>(hold_.parcel_bytes, sizeof(RowMove) + view.record_bytes);
}

const void* RowCache::view_of(int shard) const {
  const auto found = std::ranges::find(shards_, shard, &CachedShard::number);
  return found == shards_.end() ? nullptr : device_views_.data() + (found - shards_.begin());
}

void RowCache::begin(Stream stream, std::int64_t rows, bool is_hint) {
  moves_.reset(rows);
  parcels_.reset(std::min(rows, disk_slots_) * hold_.parcel_bytes);
  hold_.number = hold_.number % INT32_MAX + 1;
  hold_.is_hint = is_hint;
  hold_.most_moves = rows;
  hold_.moves = moves_.data();
  hold_.parcels = parcels_.data();
  is_vacant_ = false;
  zero_bytes(stream, counts_.data(), counts_.bytes());
}

void RowCache::place(Stream stream) {
  place_wanted_rows(stream, hold_);
  move_rows(stream, hold_);
  if (disk_) counts_on_host_.assign(stream, counts_);
}

void RowCache::place_replicas(Stream stream) {
  std::int64_t rows = 0;
  for (const CachedShard& shard : shards_)
    rows += shard.rows->gradients ? shard.rows->row_count : 0;
  begin(stream, rows, false);
  for (int v = 0; v < std::ssize(shards_); ++v) {
    if (shards_[v].rows->gradients) want_touched_rows(stream, hold_, v, *shards_[v].rows);
  }
  place(stream);
}

void RowCache::start_reading() {
  if (counts_on_host_[1] > 0) porter_->send();
}

void RowCache::exchange_parcels() {
  const auto for_each_parcel = [&](const auto& use) {
    for (std::int64_t i = 0; i < counts_on_host_[1]; ++i) {
      std::byte* parcel = parcels_.data() + i * hold_.parcel_bytes;
      const RowMove& move = *reinterpret_cast<const RowMove*>(parcel);
      const std::int64_t bytes = views_[move.view].record_bytes, first = shards_[move.view].offset;
      std::byte* record = parcel + sizeof move;
      if (move.evicted != not_cached) use(true, first + move.evicted * bytes, bytes, record);
      if (move.row != not_cached) use(false, first + move.row * bytes, bytes, record);
    }
  };
  // Writing a part of a page reads it too.
  for_each_parcel([&](bool, auto offset, auto bytes, std::byte*) { disk_->expect(offset, bytes); });
  for_each_parcel([&](bool leaves, auto offset, auto bytes, std::byte* record) {
    leaves ? disk_->write(offset, bytes, record) : disk_->read(offset, bytes, record);
  });
}

void RowCache::finish_now(Stream stream) {
  if (!disk_) return;
  while (!is_idle(stream)) continue;
  exchange_parcels();
  finish(stream);
}

void RowCache::check() const {
  for (std::size_t v = 0; v < shards_.size(); ++v) {
    if (needed_[v] == 0) continue;
    const LocalShard& shard = held_.shards[shards_[v].number];
    const TableSpec& table = held_.tables[shard.table];
    const double rows = std::ceil(1.0 * needed_[v] * table.physical_rows() / shard.rows);
    throw InputError(
        "the cache of table '{}' is too small: this step needs a cache_rows of {:.0f}, and others "
        "may need more; raise it, or lower train.batch",
        table.name, rows);
  }
}

void RowCache::hold_in_turns(Stream stream, int shard, const std::uint32_t* rows,
                             const std::function<void(std::int64_t, std::int64_t)>& use) {
  const std::int64_t all = held_.shards[shard].rows;
  if (!view_of(shard)) return use(0, all);
  const std::int64_t most = std::min<std::int64_t>(
      rows_on_device(held_.tables[held_.shards[shard].table], held_.shards[shard]), 1 << 18);
  for (std::int64_t first = 0; first < all; first += most) {
    const std::int64_t count = std::min(most, all - first);
    begin(stream, count, false);
    want(stream, one_route(stream, {view_of(shard), rows + first, 0, count}, turn_.data()));
    place(stream);
    finish_now(stream);
    use(first, count);
  }
}

void RowCache::write_back(int view) {
  constexpr std::int64_t most = 1 << 14;
  for (std::int64_t first = 0; first < views_[view].slot_count; first += most) {
    begin({}, std::min(most, views_[view].slot_count - first), false);
    vacate_slots({}, hold_, view, first);
    move_rows({}, hold_);
    counts_on_host_.assign({}, counts_);
    while (!is_idle({})) continue;
    if (disk_) exchange_parcels();
  }
}

void RowCache::vacate(std::span<StateArray> state) {
  if (!is_used()) return;
  check();
  for (int v = 0; !is_vacant_ && v < std::ssize(views_); ++v) write_back(v);
  is_vacant_ = true;

  std::map<const void*, std::pair<int, int>> fields;  // by their arrays: the view, and the offset
  for (int v = 0; v < std::ssize(views_); ++v) {
    for (const RecordField& field : views_[v].fields) fields[field.cached] = {v, field.offset};
  }
  fields.erase(nullptr);
  for (StateArray& array : state) {
    for (StateArray::Part& part : array.parts) {
      if (!fields.contains(part.data)) continue;
      const auto [v, offset] = fields.at(std::exchange(part.data, nullptr));
      part.backing = shards_[v].is_on_disk ? static_cast<Backing*>(&*disk_) : &*host_;
      part.offset = shards_[v].offset + offset;
      part.padding = views_[v].record_bytes / element_bytes(array.type) - part.columns;
    }
  }
}

}  // namespace sparsedist
