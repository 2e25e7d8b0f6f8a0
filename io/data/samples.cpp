#include "io/data/samples.hpp"

#include <fmt/format.h>

#include "io/data/text.hpp"

namespace sparsedist {

void LabelCounts::add(const std::string& value, std::int64_t count) {
  counts[counts.size() < most || counts.contains(value) ? value : "..."] += count;
}

void LabelCounts::add(const LabelCounts& other) {
  most = std::max(most, other.most);
  for (const auto& [value, count] : other.counts) add(value, count);
}

std::string LabelCounts::listed() const {
  std::vector<std::pair<std::string, std::int64_t>> values(counts.begin(), counts.end());
  std::ranges::stable_sort(values, std::greater(), [](const auto& one) { return one.second; });
  std::string list;
  for (const auto& [value, count] : values) {
    list += fmt::format("{}{} ({})", list.empty() ? "" : ", ", in_quotes(value), count);
  }
  return list;
}

void Samples::truncate(std::int64_t count) {
  labels.resize(count);
  weights.resize(count);
  lines.resize(std::min(count, lines.size()));
  for (auto& column : dense) column.resize(count);
  for (IdColumn& bags : features) {
    bags.offsets.resize(count + 1);
    bags.ids.resize(bags.offsets[count]);
  }
}

void Samples::clear() {
  truncate(0);
  unlisted_labels = {};
  std::ranges::fill(target_values, LabelCounts{});
}

}  // namespace sparsedist
