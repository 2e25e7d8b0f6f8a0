#pragma once

#include "lib/kernels/admission.hpp"
#include "lib/tables/partitioned_index.hpp"

namespace sparsedist {

/// Gives the keys of this rank's collision-free shards their rows.
class HashIndex final : public PartitionedIndex {
 public:
  HashIndex(const Holdings& held, const ShardingPlan& plan,
            std::span<const ShardView* const> views);

  const void* view_of(int shard) const override;
  void find(Stream stream, const Keys& keys, std::uint32_t* rows) const override {
    find_hashed_rows(stream, keys, rows);
  }
  std::vector<StateArray> state() override;
  void grown(int table) override;

  bool admits() const override { return true; }
  std::int64_t admissions() const override { return admissions_; }
  void admit(Stream stream, std::span<const FoundKeys> groups) override;
  void start_admitted(Stream stream) override { start_admitted_rows(stream, admission_); }
  void learn(Stream stream, std::int64_t step) override;

 private:
  template <class T>
  T* zeros(std::int64_t count);

  std::vector<DeviceBuffer<std::byte>> memory_;
  std::vector<HashView> views_;  ///< for each of shards_
  DeviceBuffer<HashView> device_views_;

  Admission admission_{};
  std::int64_t admissions_ = 0;
  DeviceBuffer<Stranger> strangers_;
  ScanWorkspace scan_workspace_;
};

}  // namespace sparsedist
