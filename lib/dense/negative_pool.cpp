#include "lib/dense/negative_pool.hpp"

#include "lib/kernels/elementwise.hpp"

namespace sparsedist {

void NegativePool::Parts::divide(void* data, std::int64_t row_bytes,
                                 std::span<const std::int64_t> starts, int rank) {
  receive.clear();
  for (std::size_t peer = 0; peer + 1 < starts.size(); ++peer) {
    receive.emplace_back(static_cast<std::byte*>(data) + starts[peer] * row_bytes,
                         (starts[peer + 1] - starts[peer]) * row_bytes);
  }
  send.assign(receive.size(), receive[rank]);
}

void NegativePool::offer(Stream stream, const Schema& schema, const Matrix& items,
                         const ItemRows& rows, int rank, int ranks,
                         const std::function<std::int64_t(int)>& targets_of) {
  const bool in_batch = schema.retrieval()->in_batch;
  const std::int64_t draws = schema.draws();
  starts_.assign(1, targets = 0);
  for (int peer = 0; peer < ranks; ++peer) {
    targets += targets_of(peer);
    starts_.push_back(in_batch * targets + share_begin(draws, peer + 1, ranks));
  }
  rank_ = rank;
  first_offered_ = in_batch ? 0 : rows.targets().count;

  const std::int64_t count = starts_.back(), size = with_spare_rows(count);
  const int stride = aligned_stride(items.columns);
  const std::int64_t row_bytes = stride * element_bytes(items.precision);
  vector_memory_.reset(size * row_bytes);
  gradient_memory.reset(size * stride);
  candidates.reset(size);
  vectors = {vector_memory_.data(), size, items.columns, stride, items.precision};
  gradient = {gradient_memory.data(), size, items.columns, stride};
  vector_parts.divide(vectors.data, row_bytes, starts_, rank);
  candidate_parts.divide(candidates.data(), sizeof(ItemShare), starts_, rank);

  const std::int64_t first = starts_[rank], own = starts_[rank + 1] - first;
  zero_bytes(stream, gradient_memory.data(), gradient_memory.bytes());
  zero_bytes(stream, vector_memory_.data() + count * row_bytes, (size - count) * row_bytes);
  mark_spare_candidates(stream, candidates.span().subspan(count));
  if (own == 0) return;
  assign(stream, {vectors.band(first, own)}, items.band(first_offered_, own));
  copy_bytes(stream, candidates.data() + first, rows.candidates() + first_offered_,
             own * sizeof(ItemShare));
}

void NegativePool::return_gradient(Stream stream, const Matrix& items_gradient) const {
  const std::int64_t first = starts_[rank_], own = starts_[rank_ + 1] - first;
  if (own > 0 && items_gradient.data)
    assign(stream, {items_gradient.band(first_offered_, own), true}, gradient.band(first, own));
}

}  // namespace sparsedist
