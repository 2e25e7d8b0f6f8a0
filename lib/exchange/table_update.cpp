#include "lib/exchange/table_update.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {

void TableUpdate::sort(Stream stream, std::span<const LookupExchange> exchanges) {
  std::int64_t ids = 0;
  std::int64_t uses = 0;
  for (const LookupExchange& exchange : exchanges) {
    if (!exchange.is_trained()) continue;
    ids += exchange.segments().ids;
    uses += use_count(exchange.segments());
    gradient_shapes_.add(exchange.segments().shapes);
  }
  if (std::max(ids, uses) > most_ids_per_rank) {
    throw InputError(
        "one rank's shards got {} ids or bags in one batch, but the limit is {}; lower train.batch",
        std::max(ids, uses), most_ids_per_rank);
  }
  pairs_.items.reset(ids);
  uses_.reset(uses);

  ids = uses = 0;
  for (const LookupExchange& exchange : exchanges) {
    if (!exchange.is_trained()) continue;
    const Segments& segments = exchange.segments();
    list_uses(stream, segments, pairs_.items.data() + ids, uses_.data(), uses);
    ids += segments.ids;
    uses += use_count(segments);
  }
  sort_pairs(stream, pairs_, store_.key_bits());
}

void TableUpdate::apply(Stream stream, int rule, const UpdateRule& update, Precision precision) {
  const SortedUses sorted{pairs_.items.data(), uses_.data(), pairs_.items.size(), precision};
  Shards shards = store_.views(rule);
  shards.shapes.add(gradient_shapes_);  // another rank's narrow vectors may lie before ours
  update_rows(stream, update, shards, sorted, scratch_);
}

}  // namespace sparsedist
