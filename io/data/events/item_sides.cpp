// A column describes the item if a row's value is much more often that of another user's row with
// the same item than that of a row with any item. Left in the query, it would give the answer away.

#include "io/data/events/item_sides.hpp"

#include <fmt/format.h>

#include "io/data/scramble.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// How often a column differs within pairs of rows.
struct Differences {
  void add(bool differs) { ++pairs, count += differs; }
  void add(const Differences& other) { pairs += other.pairs, count += other.count; }
  double share() const { return pairs > 0 ? 1.0 * count / pairs : 0; }

  std::int64_t pairs = 0, count = 0;
};

struct SideEvidence {
  Differences same_item, same_user, any_item;
};

/// An input that the job leaves open.
struct SideColumn {
  bool differs(const LogRow& a, const LogRow& b) const {
    return std::ranges::any_of(numbers, [&](int d) { return a.numbers()[d] != b.numbers()[d]; }) ||
           std::ranges::any_of(bags,
                               [&](int f) { return !std::ranges::equal(a.bag(f), b.bag(f)); });
  }

  std::string name;
  std::vector<int> numbers, bags;
};

std::vector<SideColumn> side_columns(const DataSpec& spec, const Schema& schema) {
  std::vector<SideColumn> columns;
  const auto named = [&](const std::string& name) -> SideColumn& {
    const auto found = std::ranges::find(columns, name, &SideColumn::name);
    return found != columns.end() ? *found : columns.emplace_back(SideColumn{name});
  };
  for (int d = 0; d < std::ssize(schema.dense); ++d)
    named(schema.dense[d].name).numbers.push_back(d);
  for (int f = 0; f < std::ssize(schema.features); ++f) {
    if (!schema.features[f].is_history()) named(schema.features[f].column).bags.push_back(f);
  }
  std::erase_if(columns, [&](const SideColumn& column) {
    return spec.is_of_item(column.name) || is_same_column(column.name, spec.user);
  });
  return columns;
}

std::vector<SideEvidence> gather_side_evidence(Crew& crew, UserEvents& events,
                                               const ItemCensus& census,
                                               std::span<const SideColumn> columns) {
  const ItemNumbers numbers(census.keys);
  std::vector<std::int64_t> ends;  // so that "any item" is as popular as a row's own
  ends.reserve(census.items.size());
  for (std::int64_t sum = 0; const auto& item : census.items) ends.push_back(sum += item.count);

  std::vector<SideEvidence> own(columns.size());
  events.for_each_user([&](std::span<const LogRow> rows) {
    const LogRow* before = nullptr;
    for (const LogRow& row : rows) {
      if (row.is_held || !row.has_item) continue;
      const auto drawn =
          std::ranges::upper_bound(ends, scale_below(scramble(1, row.row), ends.back()));
      const LogRow same = census.items[numbers.of(row)].latest();
      const LogRow any = census.items[drawn - ends.begin()].latest();
      for (std::size_t c = 0; c < columns.size(); ++c) {
        if (same.user != row.user) own[c].same_item.add(columns[c].differs(row, same));
        if (any.user != row.user) own[c].any_item.add(columns[c].differs(row, any));
        if (before && before->item != row.item)
          own[c].same_user.add(columns[c].differs(row, *before));
      }
      before = &row;
    }
  });
  std::vector<SideEvidence> all(columns.size());
  for (const auto& part : crew.exchange(own)) {
    for (std::size_t c = 0; c < all.size(); ++c) {
      all[c].same_item.add(part[c].same_item);
      all[c].same_user.add(part[c].same_user);
      all[c].any_item.add(part[c].any_item);
    }
  }
  return all;
}

constexpr double rare_change = 0.01;

/// Where a column is as much the user's as the item's, the item's side is the safe one.
bool describes_item(const SideColumn& column, const SideEvidence& evidence,
                    const ItemCensus& census) {
  const auto& [same_item, same_user, any_item] = evidence;
  const auto differs_from_first = [&](const ItemCensus::Item& item) {
    return column.differs(item.latest(), census.items[0].latest());
  };
  const bool fits_user_better = same_user.pairs > 0 && same_user.share() <= rare_change &&
                                (same_item.pairs == 0 || same_user.share() < same_item.share());
  return same_item.share() <= any_item.share() / 2 && !fits_user_better &&
         std::ranges::any_of(census.items, differs_from_first);
}

}  // namespace

void settle_sides(Crew& crew, UserEvents& events, const ItemCensus& census, const DataSpec& spec,
                  Data& data) {
  const std::vector<SideColumn> columns = side_columns(spec, data.schema);
  if (columns.empty() || census.items.empty()) return;
  const std::vector<SideEvidence> evidence = gather_side_evidence(crew, events, census, columns);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const std::string& name = columns[c].name;
    const bool is_of_item = describes_item(columns[c], evidence[c], census);
    if (is_of_item && !spec.of_item) {
      data.of_item.push_back(name);
    } else if (is_of_item) {
      data.warnings.push_back(
          fmt::format("column {} seems to describe the item, but data.events.of_item lacks it, so "
                      "training shows each query its answer",
                      in_quotes(name)));
    } else if (evidence[c].same_user.share() > 10 * rare_change) {
      data.warnings.push_back(fmt::format(
          "column {} varies from event to event, and a user's query takes it from their latest; "
          "leave it out, make a history of it, or list it in data.events.of_item",
          in_quotes(name)));
    }
  }
  if (!spec.of_item && !data.of_item.empty())
    data.notes.push_back("columns that describe the item: " + list_in_quotes(data.of_item));
}

}  // namespace sparsedist
