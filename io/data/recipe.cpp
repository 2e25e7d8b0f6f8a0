#include "io/data/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace sparsedist {

Recipe::Recipe(DataSpec job_spec, bool with_labels, std::vector<std::string> copied_columns)
    : spec(std::move(job_spec)), labelled(with_labels), copy(std::move(copied_columns)) {
  if (spec.label.column.empty()) spec.label.column = "label";
  if (spec.format == DataFormat::criteo && spec.columns.empty()) spec.columns = criteo_columns();
  // A skipped row would shift the later predictions, and only a copied column could show it.
  if (!labelled && copy.empty()) spec.max_bad_rows = 0;
  if (spec.retrieval()) spec.targets.clear();
  const std::vector<FeatureSpec> wanted = std::exchange(spec.features, {});
  for (const FeatureSpec& feature : wanted) {
    const auto reads_it = [&](const FeatureSpec& other) {
      return !other.is_history() && other.table == feature.table &&
             other.column == feature.source();
    };
    if (feature.is_history() && (bag_of(feature) >= 0 || std::ranges::any_of(wanted, reads_it)))
      continue;
    spec.features.emplace_back(feature).column = feature.source();
  }
}

void Recipe::read_events() {
  time = spec.time;
  reads_events = !spec.user.empty();
  if (!reads_events) return;
  spell(spec.user);
  if (!spec.item.empty()) spell(spec.item);
}

int Recipe::bag_of(const FeatureSpec& feature) const {
  const auto found = std::ranges::find_if(spec.features, [&](const FeatureSpec& own) {
    return own.table == feature.table && own.column == feature.source();
  });
  return found == spec.features.end() ? -1 : static_cast<int>(found - spec.features.begin());
}

int Recipe::spelling_of(const std::string& column) const {
  const std::size_t place = std::ranges::find(spelled, column) - spelled.begin();
  return place == spelled.size() ? -1 : static_cast<int>(first_spelled() + place);
}

std::vector<std::string> Recipe::column_names() const {
  std::vector<std::string> names;
  if (reads_label()) names.push_back(spec.label.column);
  if (weighted()) names.push_back(spec.weight);
  for (const TargetSpec& target : targets()) names.push_back(target.rule.column);
  for (const DenseColumn& column : spec.dense) {
    if (column.element <= 0) names.push_back(column.name);
  }
  for (const FeatureSpec& feature : spec.features) names.push_back(feature.column);
  if (!time.empty()) names.push_back(time);
  names.insert(names.end(), copy.begin(), copy.end());
  names.insert(names.end(), spelled.begin(), spelled.end());
  return names;
}

void Recipe::spell_metric_columns() {
  if (!spec.group_by.empty()) spell(spec.group_by);
  for (const std::string& column : spec.segments) spell(column);
}

std::size_t Recipe::spell(const std::string& column) {
  const std::size_t place = std::ranges::find(spelled, column) - spelled.begin();
  if (place == spelled.size()) spelled.push_back(column);
  return place;
}

std::size_t Recipe::cell_width(std::size_t d) const {
  std::size_t end = d + 1;
  while (end < spec.dense.size() && spec.dense[end].element > 0) ++end;
  return end - d;
}

std::vector<int> Recipe::weight_columns() const {
  std::vector<int> columns;
  for (const Feature& feature : declared_schema(spec).features) columns.push_back(feature.weights);
  return columns;
}

std::size_t Recipe::batch_bags() const {
  return spec.features.size() + std::ranges::count(spec.features, true, &FeatureSpec::is_weighted);
}

std::string label_rule(const LabelSpec& label) {
  if (label.at_least) return fmt::format("{} at_least {}", label.column, *label.at_least);
  if (label.positive.empty()) return "";
  std::string rule = label.column + " positive";
  for (const std::string& value : label.positive) rule += fmt::format(" '{}'", value);
  return rule;
}

std::vector<std::string> criteo_columns() {
  std::vector<std::string> columns{"label"};
  for (auto& name : numbered_columns("I", 13)) columns.push_back(name);
  for (auto& name : numbered_columns("C", 26)) columns.push_back(name);
  return columns;
}

std::vector<std::string> numbered_columns(const std::string& prefix, std::int64_t count) {
  std::vector<std::string> columns;
  for (std::int64_t i = 1; i <= count; ++i) columns.push_back(prefix + std::to_string(i));
  return columns;
}

}  // namespace sparsedist
