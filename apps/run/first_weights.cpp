#include "apps/run/first_weights.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "apps/run/console.hpp"
#include "io/job/changes.hpp"
#include "io/model/given_vectors.hpp"
#include "io/model/growth.hpp"
#include "io/model/inheritance.hpp"

namespace sparsedist {
namespace {

bool table_learns(const Job& job, const TableSpec& table) {
  const auto optimizer = optimizer_of(table, job.optimizers);
  return optimizer && optimizer->lr > 0;
}

void load_stored(Session& session, const ModelFile& file, std::span<const StateArray> arrays,
                 Model& model) {
  session.log().scope({"load", "", {{"path", file.name()}}},
                      [&](Fields&) { file.load(session.world(), arrays); });
  index_grown_tables(model, file);
}

void continue_stored(Session& session, const ModelFile& file, Model& model) {
  session.log().set_step(file.header().steps);
  load_stored(session, file, state_as_stored(model, file), model);
  model.restored(file.header().steps, file.header().updates);
  std::vector<TableStart> starts;
  for (const TableSpec& table : model.graph().tables) starts.push_back(file.start_of(table));
  model.set_starts(std::move(starts));
}

/// Returns the paths.
std::string log_weights(Session& session, std::span<const StateArray> arrays, bool is_taken) {
  std::vector<std::string> paths;
  for (const StateArray& array : arrays) {
    if (array.is_training_state || !session.world().is_root()) continue;
    paths.push_back(array.path);
    session.log().log({"init_partly",
                       table_of(array).value_or(""),
                       {{"array", array.path}, {"taken", is_taken}}});
  }
  return paths.empty() ? "nothing" : fmt::format("{}", fmt::join(paths, ", "));
}

Inheritance inherit_stored(Session& session, const Job& job, const Start& start, Model& model) {
  const ModelFile& file = *start.file;
  const World& world = session.world();
  Inheritance::TableTest partly_from;
  if (job.train.init_partly)
    partly_from = [&](const std::string& table) { return reads_alike(job, start.stored, table); };
  Inheritance inherited(file, state_as_stored(model, file), partly_from);
  if (inherited.taken.empty()) {
    throw InputError("train.init_partly: {} has no array of a name and shape that this model has",
                     file.name());
  }
  session.log().set_step(0);
  load_stored(session, file, inherited.taken, model);
  model.restored(0, inherited.updates);

  if (job.train.init_partly) {
    say(world,
        fmt::format("taken from {}: {}", file.name(), log_weights(session, inherited.taken, true)));
    say(world, "started afresh: " + log_weights(session, inherited.fresh, false));
  }
  if (const auto count = std::ranges::count_if(inherited.fresh, &StateArray::is_training_state))
    say(world, fmt::format("{} array(s) of the optimisers' state start at zero", count));
  return inherited;
}

TableStart start_of_taken(const Job& job, const TableSpec& table, const ModelFile& file,
                          std::int64_t updates) {
  TableStart start = file.start_of(table);
  if (!start.hides_rows(file.header().updates))
    return table_learns(job, table) ? start : TableStart{};
  if (!start.hides_rows(updates)) start.is_missing = Untrained::always;
  return start;
}

void warn_of_unread_init(const World& world, const TableSpec& table, const Start& start) {
  const auto then = std::ranges::find(start.stored.tables, table.name, &TableSpec::name);
  if (table.init.empty() || then == start.stored.tables.end() || then->init == table.init) return;
  warn(world, fmt::format("tables.{}.init has no effect, since the table is taken from {}",
                          table.name, start.file->name()));
}

TableStart start_afresh(Session& session, const Job& job, const TableSpec& table, Model& model) {
  if (!table.init.empty()) {
    std::vector<std::string> warnings;
    session.log().scope({"load", table.name, {{"path", table.init}}}, [&](Fields&) {
      warnings = load_given_vectors(session.world(), table, job.data, model.tables().state());
    });
    warn(session.world(), warnings);
    return {Untrained::always, job.train.seed, table_bound(table)};
  }
  if (table.is_frozen && table.has_partitions()) {
    throw InputError(
        "tables.{0} is frozen and {1}, so no id would ever get a row; give it tables.{0}.init, "
        "or take it from a model with train.init_from",
        table.name, table.prune ? "pruned" : "collision-free");
  }
  if (!table_learns(job, table)) return {};
  return {Untrained::once_updated, job.train.seed, table_bound(table)};
}

}  // namespace

bool needs_random_start(const Job& job, const Start& start) {
  return !start.file || (start.kind == Start::init_from && job.train.init_partly);
}

void give_first_weights(Session& session, const Job& job, const Start& start, Model& model) {
  if (start.file && start.kind != Start::init_from)
    return continue_stored(session, *start.file, model);
  std::set<std::string> taken;
  if (start.file) taken = inherit_stored(session, job, start, model).tables;
  std::vector<TableStart> starts;
  for (const TableSpec& table : model.graph().tables) {
    const bool is_taken = taken.contains(table.name);
    if (is_taken) warn_of_unread_init(session.world(), table, start);
    starts.push_back(is_taken ? start_of_taken(job, table, *start.file, model.updates())
                              : start_afresh(session, job, table, model));
  }
  model.set_starts(std::move(starts));
}

}  // namespace sparsedist
