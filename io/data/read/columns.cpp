#include "io/data/read/columns.hpp"

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

Columns::Columns(std::span<const std::string> names, const Recipe& recipe) : is_used(names.size()) {
  const auto locate = [&](const std::string& name) {
    const std::vector<int> found = match_name(names, name);
    if (found.empty()) {
      throw InputError("there is no column {}; the columns are {}", in_quotes(name),
                       list_in_quotes(names));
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
    if (found != label) return found;
    throw InputError("the label's column {} is also in {}, so the model would see the answer",
                     in_quotes(name), key);
  };
  const DataSpec& spec = recipe.spec;
  if (recipe.labelled) label = locate(spec.label.column);
  if (recipe.weighted()) weight = locate(spec.weight);
  for (const DenseColumn& column : spec.dense)
    dense.push_back(locate_input(column.name, "data.dense"));
  for (const FeatureSpec& feature : spec.features)
    bags.push_back(locate_input(feature.column, "tables"));
  for (const std::string& name : recipe.copy) bags.push_back(locate(name));

  std::vector<std::string> unused;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!is_used[i] && !names[i].empty()) unused.push_back(names[i]);
  }
  if (!unused.empty()) notes.push_back("unused columns: " + list_in_quotes(unused));
}

std::vector<int> Columns::numeric() const {
  std::vector<int> all = dense;
  for (const int column : {label, weight}) {
    if (column >= 0) all.push_back(column);
  }
  return all;
}

CellReaders::CellReaders(const DataSpec& spec)
    : label(spec, spec.label), weight(spec, spec.weight) {
  for (const DenseColumn& column : spec.dense) dense.emplace_back(spec, column.name);
  for (const FeatureSpec& feature : spec.features) ids.emplace_back(spec, feature);
}

}  // namespace sparsedist
