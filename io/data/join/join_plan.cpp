#include "io/data/join/join_plan.hpp"

#include <algorithm>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

class JoinPlanner {
 public:
  JoinPlanner(const Recipe& whole, const std::vector<std::vector<std::string>>& side_columns)
      : whole_(whole), joins_(whole.spec.joins), side_columns_(side_columns) {}

  std::vector<JoinPart> plan() {
    for (std::size_t p = 0; p <= joins_.size(); ++p) parts_.push_back(part_for(p));
    // From the last, since a table may be needed only for a later one's keys.
    for (std::size_t p = joins_.size(); p > 0; --p) {
      parts_[p].given = parts_[p].recipe.column_names();
      if (whole_.labelled || !parts_[p].given.empty()) add_keys(p);
    }
    for (JoinPart& part : parts_) part.bags.resize(part.recipe.bag_columns(), -1);
    return std::move(parts_);
  }

 private:
  /// The part that has a column, among the first `count` side tables and the main input.
  std::size_t owner_of(const std::string& column, std::size_t count) const {
    std::size_t owner = 0;
    for (std::size_t j = 0; j < count; ++j) {
      const std::vector<int> found = match_name(side_columns_[j], column);
      const auto is_same = [&](const std::string& key) {
        return match_name(side_columns_[j], key) == found;
      };
      if (found.empty() || std::ranges::any_of(joins_[j].on, is_same)) continue;
      if (owner > 0)
        refuse_column_in_both(column, joins_[owner - 1].input.path, joins_[j].input.path);
      owner = j + 1;
    }
    return owner;
  }

  JoinPart part_for(std::size_t p) const {
    const auto owns = [&](const std::string& column) {
      return owner_of(column, joins_.size()) == p;
    };
    JoinPart part{whole_};
    Recipe& recipe = part.recipe;
    DataSpec& spec = recipe.spec;
    if (p > 0) spec = side_spec(spec, joins_[p - 1]);
    recipe.is_side_table = p > 0;
    spec.has_label = spec.has_label && owns(spec.label.column);
    if (!whole_.weighted() || !owns(spec.weight)) spec.weight.clear();

    // Keeps the items that the part owns, and lists their columns, which run on from `first`.
    const auto keep = [&](auto& items, auto name, std::size_t first, std::vector<int>& columns) {
      for (auto& item : std::exchange(items, {})) {
        if (owns(std::invoke(name, item))) {
          items.push_back(item);
          columns.push_back(first);
        }
        ++first;
      }
    };
    keep(spec.dense, &DenseColumn::name, 0, part.numbers);
    keep(
        spec.targets, [](auto& target) { return target.rule.column; }, whole_.spec.dense.size(),
        part.numbers);
    part.numbers.resize(recipe.time_column());
    if (!recipe.time.empty() && !owns(recipe.time)) recipe.time.clear();
    if (!recipe.time.empty()) part.numbers.push_back(whole_.time_column());

    keep(spec.features, &FeatureSpec::column, 0, part.bags);
    const std::vector<int> weight_columns = whole_.weight_columns();
    for (std::size_t f = 0; f < spec.features.size(); ++f) {
      if (spec.features[f].is_weighted) part.bags.push_back(weight_columns[part.bags[f]]);
    }
    keep(recipe.copy, std::identity(), whole_.batch_bags(), part.bags);
    keep(recipe.spelled, std::identity(), whole_.first_spelled(), part.bags);
    return part;
  }

  void add_keys(std::size_t p) {
    const auto spell = [&](std::size_t part, const std::string& column) {
      return parts_[part].recipe.first_spelled() + parts_[part].recipe.spell(column);
    };
    for (const std::string& key : joins_[p - 1].on) {
      const std::size_t owner = owner_of(key, p - 1);
      parts_[p].own_keys.push_back(spell(p, key));
      parts_[p].sought_keys.push_back({owner, spell(owner, key)});
    }
  }

  const Recipe& whole_;
  const std::vector<JoinSpec>& joins_;
  const std::vector<std::vector<std::string>>& side_columns_;
  std::vector<JoinPart> parts_;
};

}  // namespace

DataSpec side_spec(const DataSpec& spec, const JoinSpec& join) {
  DataSpec side = spec;
  side.format = join.format;
  side.quoting = join.quoting;
  side.decimal = join.decimal;
  side.encoding = join.encoding;
  side.delimiter.reset();
  side.columns.clear();
  side.joins.clear();
  side.skip_rows = side.max_bad_rows = 0;
  return side;
}

std::vector<Input> find_side_inputs(const DataSpec& spec, const JoinSpec& join) {
  std::vector<Input> inputs = find_inputs(side_spec(spec, join), {join.input});
  for (Input& input : inputs) input.likely_delimiter = delimiter_named(spec.delimiter.value_or(""));
  return inputs;
}

std::vector<JoinPart> plan_joins(const Recipe& whole,
                                 const std::vector<std::vector<std::string>>& side_columns) {
  return JoinPlanner(whole, side_columns).plan();
}

void refuse_column_in_both(const std::string& column, const std::string& one,
                           const std::string& other) {
  throw InputError("data.join: the column {} is in both {} and {}; rename one, or add it to `on`",
                   in_quotes(column), one, other);
}

}  // namespace sparsedist
