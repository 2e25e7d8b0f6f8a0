#include "lib/metrics/segment_values.hpp"

#include <map>

#include "lib/metrics/owners.hpp"

namespace sparsedist {
namespace {

struct CountedValue {
  std::string text;
  std::int64_t count = 0;

  auto members() { return std::tie(text, count); }
};

/// One more than will have parts, to show that there are more.
void keep_commonest(std::vector<CountedValue>& values) {
  std::sort(values.begin(), values.end(), [](const CountedValue& a, const CountedValue& b) {
    return a.count != b.count ? a.count > b.count : a.text < b.text;
  });
  values.resize(std::min(values.size(), SegmentValues::most_values + 1));
}

}  // namespace

std::uint32_t SegmentValues::part_of(const std::string& value) {
  const auto [entry, is_new] = parts_.try_emplace(value, counts_.size());
  if (is_new) counts_.push_back(0);
  ++counts_[entry->second];
  return entry->second;
}

AgreedParts SegmentValues::agree(World& world) const {
  // A value's counts meet on one rank, so that none holds all the values of a column of ids.
  std::vector<CountedValue> values;
  values.reserve(parts_.size());
  for (const auto& [text, part] : parts_) values.push_back({text, counts_[part]});
  const auto owner_of = [&](const CountedValue& value) {
    return static_cast<int>(std::hash<std::string>()(value.text) % world.size());
  };
  std::map<std::string, std::int64_t> totals;
  for (const CountedValue& value : send_to_owners(world, std::exchange(values, {}), owner_of))
    totals[value.text] += value.count;
  for (const auto& [text, count] : totals) values.push_back({text, count});
  keep_commonest(values);
  values = all_reduce(world, std::move(values), [](auto& into, const auto& more) {
    into.insert(into.end(), more.begin(), more.end());
    keep_commonest(into);
  });

  AgreedParts agreed{{}, std::vector<std::uint32_t>(counts_.size(), most_values)};
  for (const CountedValue& value : values) {
    if (const auto own = parts_.find(value.text); own != parts_.end())
      agreed.of_own[own->second] = agreed.names.size();
    agreed.names.push_back(agreed.names.size() < most_values ? value.text : pooled_name);
  }
  return agreed;
}

}  // namespace sparsedist
