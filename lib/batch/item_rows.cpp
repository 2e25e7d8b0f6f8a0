#include "lib/batch/item_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sparsedist {

Draws::Draws(const Schema& schema, std::uint64_t seed, std::int64_t step)
    : count(schema.draws()),
      items(schema.catalogue->size()),
      are_all(schema.retrieval()->all),
      random(Random(seed, "negatives").at(step)) {}

std::uint32_t Draws::item(std::int64_t draw) const {
  return are_all ? draw : __uint128_t{random.at(draw).bits()} * items >> 64;
}

void ItemRows::lay_out(Stream stream, const Schema& schema, const Batch& samples,
                       const Draws& draws, int rank, int ranks) {
  const int column = schema.retrieval()->targets;
  const std::int64_t first_draw = share_begin(draws.count, rank, ranks);
  const std::int64_t end_draw = share_begin(draws.count, rank + 1, ranks);
  targets_.lay_out(stream, samples, column, end_draw - first_draw);
  batch_.samples = targets_.rows();
  batch_.rows.reset(batch_.samples);
  candidates_.reset(batch_.samples);

  const std::vector<std::int64_t>& counts = schema.catalogue->counts;
  if (events_ == 0) events_ = std::reduce(counts.begin(), counts.end(), 0.0);
  std::int64_t row = 0;
  const auto add = [&](std::uint32_t item, std::int64_t key) {
    candidates_[row] = {item, item == no_item ? 0 : static_cast<float>(counts[item] / events_)};
    batch_.rows[row++] = key;
  };
  for (std::int64_t b = 0; b < samples.samples; ++b) {
    for (std::int64_t place = 0; place < samples.length(column, b); ++place)
      add(samples.id(column, b, place), token_key(samples.rows[b], place));
  }
  for (std::int64_t draw = first_draw; draw < end_draw; ++draw)
    add(draws.item(draw), token_key(-1, draw));
  while (row < batch_.samples) add(no_item, 0);

  copy_features(schema);
  staged_.stage(stream, batch_);
  on_device_ = staged(stream, candidates_, device_candidates_);
}

void ItemRows::copy_features(const Schema& schema) {
  const Catalogue& catalogue = *schema.catalogue;
  const std::span<const ItemShare> rows = candidates_.span();
  const auto ids_of = [](const Catalogue::Column& column, std::uint32_t item) {
    if (column.offsets.empty() || item == no_item) return std::span<const std::uint64_t>();
    const std::int64_t first = column.offsets[item];
    return std::span(column.ids).subspan(first, column.offsets[item + 1] - first);
  };
  batch_.offsets.reset(std::ssize(catalogue.bags) * batch_.samples + 1);
  std::int64_t* end = batch_.offsets.data();
  *end = 0;
  for (const Catalogue::Column& column : catalogue.bags) {
    for (const ItemShare& row : rows) end[1] = end[0] + std::ssize(ids_of(column, row.item)), ++end;
  }
  batch_.ids.reset(*end);
  for (std::uint64_t* next = batch_.ids.data(); const Catalogue::Column& column : catalogue.bags) {
    if (column.offsets.empty()) continue;
    for (const ItemShare& row : rows) next = std::ranges::copy(ids_of(column, row.item), next).out;
  }

  const std::int64_t width = catalogue.dense.empty() ? 0 : schema.row_width();
  batch_.dense.reset(batch_.samples * width);
  for (double* next = batch_.dense.data(); const ItemShare& row : rows) {
    next = row.item == no_item
               ? std::fill_n(next, width, NAN)
               : std::copy_n(catalogue.dense.data() + row.item * width, width, next);
  }
}

}  // namespace sparsedist
