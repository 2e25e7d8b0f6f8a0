#include "io/data/load/batch_assembly.hpp"

#include <algorithm>

namespace sparsedist {

void BatchAssembly::fill(Batch& batch, std::span<const WindowPiece> pieces, ReadingTeam& team) {
  lay_out(batch, pieces);
  const auto copy_piece = [&](ReadingTeam::Member&, std::int64_t i) { copy(batch, pieces[i], i); };
  team.run(std::ssize(pieces), std::cref(copy_piece));
}

void BatchAssembly::lay_out(Batch& batch, std::span<const WindowPiece> pieces) {
  first_samples_.clear();
  std::int64_t samples = 0;
  for (const WindowPiece& piece : pieces)
    first_samples_.push_back(std::exchange(samples, samples + piece.count));

  const std::size_t features = pieces.empty() ? 0 : pieces[0].window->features.size();
  first_ids_.resize(pieces.size() * features);
  std::int64_t ids = 0;
  for (std::size_t f = 0; f < features; ++f) {
    for (std::size_t p = 0; p < pieces.size(); ++p) {
      const auto& [window, first, count] = pieces[p];
      first_ids_[p * features + f] = ids;
      ids += window->features[f].offset(first + count) - window->features[f].offset(first);
    }
  }

  batch.samples = samples;
  batch.rows.reset(samples);
  batch.labels.reset(samples);
  batch.weights.reset(samples);
  batch.dense.reset(samples * files_.dense_columns);
  batch.offsets.reset(samples * features + 1);
  batch.offsets[samples * features] = ids;
  const bool is_narrow = files_.id_bytes == sizeof(std::uint32_t);
  batch.narrow_ids.reset(is_narrow ? ids : 0);
  batch.ids.reset(is_narrow ? 0 : ids);
}

void BatchAssembly::copy(Batch& batch, const WindowPiece& piece, std::size_t index) const {
  const Window& window = *piece.window;
  const std::int64_t first = piece.first, count = piece.count, to = first_samples_[index];
  const std::size_t features = window.features.size();
  const auto copy_column = [&](const auto& from, auto& column, std::int64_t width) {
    std::copy_n(from.data() + first * width, count * width, column.data() + to * width);
  };
  copy_column(window.rows, batch.rows, 1);
  copy_column(window.labels, batch.labels, 1);
  copy_column(window.weights, batch.weights, 1);
  copy_column(window.dense, batch.dense, files_.dense_columns);

  std::byte* ids = batch.ids.size() > 0 ? std::as_writable_bytes(batch.ids.span()).data()
                                        : std::as_writable_bytes(batch.narrow_ids.span()).data();
  const std::int64_t id_bytes = files_.id_bytes;
  const auto prefetch_start_of = [&](std::size_t f) {
    const WindowBags& bags = window.features[f];
    const std::int64_t begin = bags.offset(first), end = bags.offset(first + count);
    const std::int64_t bytes = std::min<std::int64_t>(1024, (end - begin) * id_bytes);
    prefetch(bags.ids.data() + begin * id_bytes, bytes);
    prefetch(ids + first_ids_[index * features + f] * id_bytes, bytes);
    prefetch(batch.offsets.data() + f * batch.samples + to, count * sizeof(std::int64_t));
  };
  for (std::size_t f = 0; f < features; ++f) {
    if (f + 2 < features) prefetch_start_of(f + 2);
    const WindowBags& bags = window.features[f];
    const std::int64_t start = first_ids_[index * features + f];
    const std::int64_t begin = bags.offset(first), end = bags.offset(first + count);
    std::int64_t* offsets = batch.offsets.data() + f * batch.samples + to;
    if (const std::int64_t width = bags.width; width > 0) {
      for (std::int64_t i = 0; i < count; ++i) offsets[i] = start + i * width;
    } else {
      std::transform(&bags.offsets[first], &bags.offsets[first + count], offsets,
                     [=](std::int64_t offset) { return offset - begin + start; });
    }
    std::copy_n(bags.ids.data() + begin * id_bytes, (end - begin) * id_bytes,
                ids + start * id_bytes);
  }
}

}  // namespace sparsedist
