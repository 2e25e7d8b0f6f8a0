#pragma once

#include "lib/batch/batch.hpp"
#include "lib/kernels/bags.hpp"

namespace sparsedist {

/// Where kernels find the array: in a copy on a GPU, and on a CPU where it is.
template <class T>
const T* staged(Stream stream, const PinnedBuffer<T>& host, DeviceBuffer<T>& copy) {
  if (device_is_host()) return host.data();
  copy.assign(stream, host);
  return copy.data();
}

/// A batch as kernels see it: a copy on a GPU, the batch itself on a CPU.
class StagedBatch {
 public:
  /// The batch must outlast its use.
  void stage(Stream stream, const Batch& batch);

  const Batch& on_host() const { return *host_; }
  std::int64_t samples() const { return host_->samples; }
  const std::int64_t* row_numbers() const { return pick(host_->rows, copy_.rows); }
  const float* labels() const { return pick(host_->labels, copy_.labels); }
  const float* weights() const { return pick(host_->weights, copy_.weights); }
  const double* dense() const { return pick(host_->dense, copy_.dense); }
  Bags bags(int feature) const;
  /// Of the samples that have a target for the task, once for each target.
  double total_weight(const Schema& schema, const TaskSpec& task) const;

 private:
  template <class T>
  static const T* pick(const PinnedBuffer<T>& host, const DeviceBuffer<T>& copy) {
    return device_is_host() ? host.data() : copy.data();
  }

  const Batch* host_ = nullptr;
  DeviceBatch copy_;
};

}  // namespace sparsedist
