#include "io/model/given_vectors.hpp"

#include <algorithm>

#include "io/data/read/ids.hpp"
#include "io/data/text.hpp"
#include "io/model/row_filler.hpp"
#include "io/model/vector_file.hpp"
#include "lib/kernels/random.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// A table whose ids a custom graph derives takes them as integers.
FeatureSpec reading_of(const TableSpec& table, const DataSpec& data) {
  const auto found = std::ranges::find(data.features, table.name, &FeatureSpec::table);
  if (found != data.features.end()) return *found;
  return {.table = table.name, .column = table.name, .ids = IdKind::modulo, .rows = table.rows};
}

class GivenVectors {
 public:
  GivenVectors(World& world, const TableSpec& table, const DataSpec& data)
      : world_(world), table_(table), ids_(data, reading_of(table, data)) {}

  /// Calls visit(its number, its text, its id, its vector) for each entry whose id is neither
  /// missing nor ignored. Returns their count.
  template <class Visit>
  std::int64_t scan(bool skips_numbers, const Visit& visit) const {
    std::int64_t entries = 0, lines = 0;
    const VectorFile file{table_, ids_.feature.column, skips_numbers};
    file.scan([&](std::string_view text, std::span<const float> vector) {
      if (++lines % 256 == 0) world_.poll();
      if (ids_.is_missing(text)) return;
      if (const auto id = ids_.counted_id(text)) visit(entries++, text, *id, vector);
    });
    return entries;
  }

  /// Refuses the first entry whose id an earlier one has. The ranks share the ids out, and each
  /// takes as many passes as keep its memory small.
  void refuse_repeats(std::int64_t entries) const {
    constexpr std::int64_t ids_at_once = 1 << 22;
    const int ranks = world_.size();
    const std::int64_t shares = ranks * (1 + entries / (ranks * ids_at_once));
    std::int64_t first = entries;
    for (std::int64_t share = world_.rank(); share < shares; share += ranks)
      first = first_repeat(share, shares, first);
    first = all_reduce(world_, first, [](auto& into, auto other) { into = std::min(into, other); });
    if (first == entries) return;
    scan(true, [&](std::int64_t entry, std::string_view text, auto, auto) {
      if (entry == first) throw InputError("the id {} has a vector already", in_quotes(text));
    });
  }

 private:
  /// Or `limit`, if there is none before it.
  std::int64_t first_repeat(std::uint64_t share, std::uint64_t shares, std::int64_t limit) const {
    std::vector<std::pair<std::uint64_t, std::int64_t>> seen;
    const auto settle = [&] {
      std::sort(seen.begin(), seen.end());
      for (std::size_t i = 1; i < seen.size(); ++i) {
        if (seen[i].first == seen[i - 1].first) limit = std::min(limit, seen[i].second);
      }
    };
    scan(true, [&](std::int64_t entry, std::string_view text, std::uint64_t id, auto) {
      // A list of words may have both "2" and "2.0". Those only collide.
      if (ids_.feature.ids == IdKind::hash) id = std::hash<std::string_view>()(text);
      if (entry >= limit || Random::mix(id) % shares != share) return;
      if (seen.size() == seen.capacity()) settle();  // so that one id cannot fill the memory
      if (entry < limit) seen.emplace_back(id, entry);
    });
    settle();
    return limit;
  }

  World& world_;
  const TableSpec& table_;
  IdReader ids_;
};

}  // namespace

std::vector<std::string> load_given_vectors(World& world, const TableSpec& table,
                                            const DataSpec& data,
                                            std::span<const StateArray> state) {
  world.enter_phase("loading");
  const GivenVectors given(world, table, data);
  RowFiller filler(world, table, state);
  const std::int64_t entries =
      given.scan(false, [&](auto, auto, std::uint64_t id, auto vector) { filler.put(id, vector); });
  if (table.is_frozen) filler.clear_fallbacks();  // nothing would ever train them
  filler.finish();
  if (entries == 0) throw InputError("{}: there are no vectors in it", table.init);

  const auto totals =
      all_reduce_each(world, std::vector{filler.collided, filler.without_row}, std::plus());
  const std::int64_t collided = totals[0], without_row = totals[1];
  std::vector<std::string> warnings;
  if (collided > 0) {
    given.refuse_repeats(entries);
    const std::string remedy =
        fmt::format("; a larger tables.{}.rows makes that rarer", table.name);
    warnings.push_back(
        fmt::format("{}: {} of {} ids fall on the row of an earlier id, and read its vector{}",
                    table.init, collided, entries, table.collision_free ? "" : remedy));
  }
  if (without_row > 0) {
    warnings.push_back(fmt::format("{}: {} of {} ids find no free row; raise tables.{}.{}",
                                   table.init, without_row, entries, table.name,
                                   table.prune ? "prune.keep_rows" : "rows"));
  }
  return warnings;
}

}  // namespace sparsedist
