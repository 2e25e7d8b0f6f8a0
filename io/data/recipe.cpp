#include "io/data/recipe.hpp"

#include <fmt/format.h>

namespace sparsedist {

Recipe::Recipe(DataSpec job_spec, bool with_labels, std::vector<std::string> copied_columns)
    : spec(std::move(job_spec)), labelled(with_labels), copy(std::move(copied_columns)) {
  if (spec.label.column.empty()) spec.label.column = "label";
  if (spec.format == DataFormat::criteo && spec.columns.empty()) spec.columns = criteo_columns();
  // A skipped row would shift the later predictions, and only a copied column could show it.
  if (!labelled && copy.empty()) spec.max_bad_rows = 0;
}

std::string Recipe::label_rule() const {
  const LabelSpec& label = spec.label;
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
