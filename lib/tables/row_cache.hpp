#pragma once

#include <optional>

#include "lib/kernels/row_cache.hpp"
#include "lib/tables/backing.hpp"
#include "lib/tables/shard.hpp"

namespace sparsedist {

/// Moves rows between the device and the host or the disk, for all of a rank's cached shards. The
/// rows of a hold stay until the next one, so a cache needs room for one step's only.
class RowCache {
 public:
  /// Takes each cached shard's arrays as its slots, and completes its view.
  RowCache(const Holdings& held, std::span<ShardView* const> views,
           const std::filesystem::path& folder);

  bool is_used() const { return !shards_.empty(); }
  bool has_disk() const { return disk_.has_value(); }
  /// What RouteKeys::index must be for one of the rank's shards; null unless it is cached.
  const void* view_of(int shard) const;

  // A hold, in this order. `rows` is at least the number of those wanted.
  void begin(Stream stream, std::int64_t rows, bool is_hint);
  void want(Stream stream, const Keys& rows) const { want_rows(stream, hold_, rows); }
  void place(Stream stream);
  /// In place of the three, for the replicas' update.
  void place_replicas(Stream stream);
  // Only with a disk, and once the stream has got that far:
  void start_reading();
  bool has_read() { return porter_->is_back(); }
  void finish(Stream stream) const { unpack_parcels(stream, hold_); }

  /// Changes whenever a row may have left.
  std::uint32_t last_hold() const { return hold_.number; }
  /// Throws if a hold that the device has finished did not fit.
  void check() const;

  /// `rows` has an entry for each row of the shard. Holds as many at a time as surely fit, and
  /// calls use(first, count) for those entries. With a disk it waits for the stream.
  void hold_in_turns(Stream stream, int shard, const std::uint32_t* rows,
                     const std::function<void(std::int64_t, std::int64_t)>& use);

  /// Writes every row back, and points the parts of cached arrays there. The device must be idle.
  void vacate(std::span<StateArray> state);

 private:
  struct CachedShard {
    int number;
    const ShardView* rows;
    bool is_on_disk;
    std::int64_t offset;  ///< in its backing
    DeviceBuffer<std::uint32_t> words;
  };

  void add_shard(int number, ShardView& rows, std::int64_t offset);
  void exchange_parcels();
  /// The rest of a hold, without the executor.
  void finish_now(Stream stream);
  void write_back(int view);

  const Holdings& held_;
  std::vector<CachedShard> shards_;
  std::vector<CacheView> views_;
  DeviceBuffer<CacheView> device_views_;
  DeviceBuffer<ClockHand> hands_;
  PinnedBuffer<std::uint64_t> needed_;
  std::optional<HostBacking> host_;
  std::optional<DiskBacking> disk_;
  std::int64_t disk_slots_ = 0;

  Hold hold_{};
  bool is_vacant_ = true;
  DeviceBuffer<RowMove> moves_;
  DeviceBuffer<std::uint32_t> counts_;
  PinnedBuffer<std::uint32_t> counts_on_host_;
  PinnedBuffer<std::byte> parcels_;
  DeviceBuffer<RouteKeys> turn_;
  std::optional<Porter> porter_;  ///< last, so that it ends before what it uses
};

}  // namespace sparsedist
