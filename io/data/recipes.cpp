#include "io/data/recipes.hpp"

#include <algorithm>

#include "io/data/join/joins.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// The others hold numbers, or text in its usual spelling only.
bool has_raw_text(DataFormat format) { return !has_ready_ids(format) && format != DataFormat::npy; }

/// Of the evaluation files and their side tables, less those tables' keys.
std::vector<std::string> available_columns(const DataSpec& spec) {
  Recipe users(spec, false);
  users.spec.dense.clear();
  users.spec.features.clear();
  users.spell(spec.user);
  std::vector<std::string> all;
  for (const Input& input : find_inputs(users.spec, spec.eval)) {
    std::ranges::move(open_source(input, users)->column_names(), std::back_inserter(all));
    if (!needs_joins(input, users)) continue;
    for (const JoinSpec& join : spec.joins) {
      std::ranges::copy_if(columns_of(spec, join), std::back_inserter(all),
                           [&](auto& name) { return match_name(join.on, name).empty(); });
    }
  }
  return all;
}

/// A query needs none of the item's columns, and can do without times, or any events at all.
DataSpec for_queries(Crew& crew, const DataSpec& job) {
  if (!job.retrieval()) throw InputError("only a model with a retrieval task can recommend");
  const auto columns = crew.from_leader([&] { return available_columns(job); });
  const auto lacks = [&](const std::string& column) {
    return !columns.empty() && match_name(columns, column).empty();
  };
  DataSpec spec = job;
  // As in training, the decimal mark of the numbers says whether the id 1.004 is 1004.
  std::erase_if(spec.dense, [&](const DenseColumn& column) {
    return job.is_of_item(column.name) && (job.format != DataFormat::csv || lacks(column.name));
  });
  std::erase_if(spec.features, [&](const FeatureSpec& feature) {
    if (!feature.is_history()) return job.is_of_item(feature.column);
    return lacks(job.item) || (lacks(feature.source()) && catalogued_source(job, feature) >= 0);
  });
  if (lacks(job.item)) spec.item.clear();
  if (lacks(job.time)) spec.time.clear();
  spec.may_lack_times = true;
  return spec;
}

Recipe recipe_for(DataSpec spec, const DataOptions& options) {
  const bool is_labelled = options.use == DataUse::training || options.use == DataUse::evaluation;
  const bool retrieves = spec.retrieval();
  std::vector<std::string> copy = options.copy;
  if (retrieves && is_labelled && has_raw_text(spec.format)) copy = {spec.item};
  if (options.use == DataUse::recommendation && !has_raw_text(spec.format))
    std::erase(copy, spec.user);
  if (!retrieves && !is_labelled) spec.item.clear();

  Recipe recipe(spec, is_labelled, copy);
  if (retrieves || !spec.histories.empty() ||
      (spec.has_holdout() && spec.holdout_by == HoldoutBy::last))
    recipe.read_events();
  return recipe;
}

}  // namespace

Recipes::Recipes(Crew& crew, DataSpec job_spec, const DataOptions& options)
    : spec(std::move(job_spec)),
      eval(recipe_for(options.use == DataUse::recommendation ? for_queries(crew, spec) : spec,
                      options)),
      train(options.past && eval.reads_events ? recipe_for(*options.past, options) : eval) {
  // A user or an item that training could not have read is merely unknown.
  for (FeatureSpec& feature : eval.spec.features) {
    feature.skips_bad_ids = spec.retrieval() && (is_same_column(feature.column, spec.user) ||
                                                 is_same_column(feature.column, spec.item));
  }
  if (train.labelled) (spec.has_holdout() ? train : eval).spell_metric_columns();
  if (spec.has_holdout() && spec.holdout_by == HoldoutBy::time) train.time = spec.time;
}

int catalogued_source(const DataSpec& spec, const FeatureSpec& history) {
  const auto found = std::ranges::find_if(spec.features, [&](const FeatureSpec& other) {
    return other.table == history.table && is_same_column(other.column, history.source());
  });
  const bool exists = found != spec.features.end() && spec.is_of_item(found->column);
  return exists ? static_cast<int>(found - spec.features.begin()) : -1;
}

}  // namespace sparsedist
