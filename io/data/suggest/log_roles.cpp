#include "io/data/suggest/log_roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/data/read/ids.hpp"
#include "io/data/scramble.hpp"
#include "io/data/suggest/event_time.hpp"

namespace sparsedist {
namespace {

/// "007" and "7" are two ids but one number, so leading zeros rule it out.
bool holds_plain_integers(const ColumnProfile& column) {
  const auto is_plain = [](const auto& value) {
    constexpr std::size_t exact_digits = 15;
    std::string storage;
    const std::string_view id = id_spelling(value.first, false, storage);
    return id.size() <= exact_digits && id.find_first_not_of("0123456789") == id.npos &&
           (id.size() == 1 || id[0] != '0');
  };
  return column.numbers == column.present && std::ranges::all_of(column.values, is_plain);
}

/// Two items in one row would always get the same score.
void separate_ids(const ColumnProfile& column, const Profile& profile, ColumnRole& role) {
  const auto with_room = [](double ids) { return 1024 * std::llround(std::ceil(ids / 800)); };
  give_each_id_a_row(role, profile);
  if (!holds_plain_integers(column) || profile.all_rows > profile.rows) return;
  if (with_room(column.highest + 1) > 2 * role.rows) return;
  role.rows = with_room(column.highest + 1);
  role.kind = IdKind::index;
  role.is_collision_free = false;
  role.reason += fmt::format(", from {:.0f} to {:.0f}", column.lowest, column.highest);
}

/// The kept rows that share a user, or an item, with an earlier one.
class SharedOwners {
 public:
  /// A repeat of the same user and item shows nothing, so the `other` column must differ.
  SharedOwners(const ColumnProfile& owner, const ColumnProfile& other) {
    std::unordered_map<std::uint32_t, std::size_t> first_rows;
    for (std::size_t row = 0; row < owner.kept_keys.size(); ++row) {
      if (owner.kept_keys[row] == 0) continue;
      const std::size_t first = first_rows.try_emplace(owner.kept_keys[row], row).first->second;
      if (other.kept_keys[row] != other.kept_keys[first]) pairs_.emplace_back(first, row);
    }
  }

  /// Whether the column hardly ever changes for one owner, and much more often between any rows.
  bool settle(const ColumnProfile& column) const {
    const std::vector<std::uint32_t>& keys = column.kept_keys;
    std::size_t changes = 0, by_chance = 0;
    for (const auto& [first, row] : pairs_) {
      changes += keys[row] != keys[first];
      by_chance += keys[row] != keys[scale_below(scramble(0, row), std::ssize(keys))];
    }
    return 100 * changes <= pairs_.size() && 10 * changes < by_chance;
  }

 private:
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
};

void describe_owner(const ColumnProfile& column, const ColumnProfile& owner, const char* whose,
                    ColumnRole& role) {
  if (role.rows > 0 && role.split.empty() && !role.is_dense &&
      2 * column.distinct() > owner.distinct()) {
    role = {.reason = fmt::format("it says little more than the {}'s id", whose)};
    return;
  }
  role.reason = fmt::format("of the {}: {}", whose, role.reason);
  if (role.rows > 0 && !role.is_collision_free) role.rows = rows_for(role.ids, false);
}

}  // namespace

void adapt_to_retrieval(const Profile& profile, std::span<const Said> said,
                        std::vector<ColumnRole>& roles) {
  const auto column_of = [&](Said role) -> const ColumnProfile& {
    return profile.columns[std::ranges::find(said, role) - said.begin()];
  };
  const ColumnProfile &user = column_of(Said::user), &item = column_of(Said::item);
  const SharedOwners users(user, item), items(item, user);
  const int time = find_time(profile, said);
  for (int c = 0; c < std::ssize(roles); ++c) {
    const ColumnProfile& column = profile.columns[c];
    ColumnRole& role = roles[c];
    if (said[c] == Said::user || said[c] == Said::item) separate_ids(column, profile, role);
    if (said[c] == Said::time) role.reason = "it only orders the events";
    if (said[c] != Said::nothing || (!role.is_used() && c != time)) continue;
    if (users.settle(column)) {
      describe_owner(column, user, "user", role);
    } else if (items.settle(column)) {
      describe_owner(column, item, "item", role);
    } else if (c == time) {
      role = {.reason = "it seems to be the events' time; --time would give a sequence model",
              .is_doubtful = true};
    } else {
      role = {.reason = "it describes the event, of which a query knows nothing"};
    }
  }
}

}  // namespace sparsedist
