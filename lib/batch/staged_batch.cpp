#include "lib/batch/staged_batch.hpp"

#include <algorithm>
#include <cmath>

namespace sparsedist {

void StagedBatch::stage(Stream stream, const Batch& batch) {
  host_ = &batch;
  if (device_is_host()) return;
  copy_.rows.assign(stream, batch.rows);
  copy_.labels.assign(stream, batch.labels);
  copy_.weights.assign(stream, batch.weights);
  copy_.dense.assign(stream, batch.dense);
  copy_.offsets.assign(stream, batch.offsets);
  copy_.ids.assign(stream, batch.ids);
  copy_.narrow_ids.assign(stream, batch.narrow_ids);
}

Bags StagedBatch::bags(int feature) const {
  const std::int64_t first = feature * samples();
  const std::int64_t* offsets = host_->offsets.data() + first;
  std::int64_t longest = 0;
  for (std::int64_t b = 0; b < samples(); ++b)
    longest = std::max(longest, offsets[b + 1] - offsets[b]);
  return {pick(host_->offsets, copy_.offsets) + first,
          pick(host_->ids, copy_.ids),
          host_->narrow_ids.size() > 0 ? pick(host_->narrow_ids, copy_.narrow_ids) : nullptr,
          samples(),
          offsets[samples()] - offsets[0],
          longest};
}

double StagedBatch::total_weight(const Schema& schema, const TaskSpec& task) const {
  double total = 0;
  for (std::int64_t b = 0; b < samples(); ++b) {
    const double targets = task.type == TaskType::retrieval
                               ? static_cast<double>(host_->length(task.retrieval.targets, b))
                               : !std::isnan(target_of(*host_, schema, task, b));
    total += targets * host_->weights[b];
  }
  return total;
}

}  // namespace sparsedist
