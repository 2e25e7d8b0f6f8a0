#include "io/data/read/columns.hpp"

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

[[noreturn]] void refuse_visible_target(const TargetSpec& target, const char* key) {
  throw InputError("the column {} of task {} is also in {}, so the model would see the answer",
                   in_quotes(target.rule.column), in_quotes(target.task.name), key);
}

}  // namespace

Columns::Columns(std::span<const std::string> names, const Recipe& recipe) : is_used(names.size()) {
  const auto locate = [&](const std::string& name) {
    const std::vector<int> found = match_name(names, name);
    if (found.empty()) {
      throw InputError("there is no column {}; the columns are {}{}", in_quotes(name),
                       list_in_quotes(names),
                       recipe.spec.joins.empty() ? "" : ", and data.join does not add it");
    }
    if (found.size() > 1) {
      throw InputError("columns {} and {} are both named {}", found[0] + 1, found[1] + 1,
                       in_quotes(name));
    }
    is_used[found[0]] = true;
    return found[0];
  };
  const auto locate_input = [&](const std::string& name, const char* key) {
    const int found = locate(name);
    if (const auto same = std::ranges::find(targets, found); same != targets.end())
      refuse_visible_target(recipe.targets()[same - targets.begin()], key);
    if (found != label) return found;
    throw InputError("the label's column {} is also in {}, so the model would see the answer",
                     in_quotes(name), key);
  };
  const DataSpec& spec = recipe.spec;
  if (recipe.reads_label()) label = locate(spec.label.column);
  if (recipe.weighted()) weight = locate(spec.weight);
  for (const TargetSpec& target : recipe.targets()) targets.push_back(locate(target.rule.column));
  if (!recipe.time.empty()) time = locate(recipe.time);
  for (const DenseColumn& column : spec.dense) {
    dense.push_back(column.element > 0 ? vectors.back() : locate_input(column.name, "data.dense"));
    if (column.element == 0) vectors.push_back(dense.back());
  }
  for (const FeatureSpec& feature : spec.features) {
    // A history holds only earlier answers.
    bags.push_back(feature.is_history() ? locate(feature.column)
                                        : locate_input(feature.column, "tables"));
  }
  for (const std::string& name : recipe.copy) bags.push_back(locate(name));
  for (const std::string& name : recipe.spelled) spelled.push_back(locate(name));

  std::vector<std::string> unused;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_used[i] && !names[i].empty()) unused.push_back(names[i]);
  }
  if (!unused.empty()) notes.push_back("unused columns: " + list_in_quotes(unused));
}

std::vector<int> Columns::numeric() const {
  std::vector<int> all = dense;
  for (const int column : vectors) std::erase(all, column);
  all.insert(all.end(), targets.begin(), targets.end());
  for (const int column : {label, weight}) {
    if (column >= 0) all.push_back(column);
  }
  return all;
}

void check_targets_are_hidden(const Recipe& recipe) {
  for (const TargetSpec& target : recipe.targets()) {
    const auto is_target = [key = name_key(target.rule.column)](const std::string& name) {
      return name_key(name) == key;
    };
    if (std::ranges::any_of(recipe.spec.dense, is_target, &DenseColumn::name))
      refuse_visible_target(target, "data.dense");
    for (const FeatureSpec& feature : recipe.spec.features) {
      if (!feature.is_history() && is_target(feature.column))
        refuse_visible_target(target, "tables");
    }
  }
}

CellReaders::CellReaders(const Recipe& recipe)
    : label(recipe.spec, recipe.spec.label),
      weight(recipe.spec, recipe.spec.weight),
      time(recipe.spec, recipe.time),
      weight_columns(recipe.weight_columns()) {
  const DataSpec& spec = recipe.spec;
  for (const DenseColumn& column : spec.dense) dense.emplace_back(spec, column.name);
  for (const TargetSpec& target : recipe.targets()) targets.emplace_back(recipe, target);
  for (const FeatureSpec& feature : spec.features) ids.emplace_back(spec, feature);
  for (const std::string& column : recipe.spelled) spelled.emplace_back(spec, column);
}

}  // namespace sparsedist
