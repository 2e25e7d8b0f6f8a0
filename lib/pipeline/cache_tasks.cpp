// The tasks that bring the rows of host and disk tables to the device. Whatever reads rows follows
// a hold of them, and every hold writes the tables, so no other can come between the two.

#include <algorithm>

#include "lib/pipeline/step_tasks.hpp"

namespace sparsedist {

void StepTasks::add_hold(std::vector<const Group*> groups, Wanted wanted) {
  RowCache& cache = model_.tables().cache();
  std::erase_if(groups, [](const Group* group) { return group->routes.lookups.nodes.empty(); });
  if (!cache.is_used() || groups.empty()) return;
  Resources writes{tables_};
  std::vector<int> numbers;
  for (const Group* group : groups) {
    writes.push_back(group->messages);
    numbers.push_back(group->routes.lookups.number);
  }
  const auto hold = [this, &cache, numbers, wanted](Context& context, Stream stream) {
    std::int64_t rows = 0;
    is_holding_ = false;
    for (const int number : numbers) {
      LookupExchange& trip = context.exchanges[number];
      if (wanted != Wanted::found_before) trip.find_rows(stream);
      const bool is_held = wanted == Wanted::found_before && trip.last_hold == cache.last_hold();
      is_holding_ |= trip.cached_rows().count > 0 && !is_held;
      rows += trip.cached_rows().count;
    }
    if (!is_holding_) return;
    cache.begin(stream, rows, wanted == Wanted::ahead);
    for (const int number : numbers) {
      cache.want(stream, context.exchanges[number].cached_rows());
      context.exchanges[number].last_hold = cache.last_hold();
    }
    cache.place(stream);
  };
  add_work(Phase::embedding_prefetch, {}, writes, hold);
  add_disk_trip();
}

void StepTasks::add_replica_hold() {
  RowCache& cache = model_.tables().cache();
  if (!cache.is_used()) return;
  add_work(Phase::embedding_prefetch, {replica_gradients_}, {tables_},
           [this, &cache](Context&, Stream stream) {
             is_holding_ = true;
             cache.place_replicas(stream);
           });
  add_disk_trip();
}

void StepTasks::add_disk_trip() {
  RowCache& cache = model_.tables().cache();
  if (!cache.has_disk()) return;
  Task& read = add_work(Phase::embedding_prefetch, {}, {tables_}, [this, &cache](Context&, Stream) {
    if (is_holding_) cache.start_reading();
  });
  read.kind = Task::Kind::load;
  read.reads_on_host = true;
  read.finish = [&cache](std::int64_t) { return cache.has_read(); };
  add_work(Phase::embedding_prefetch, {}, {tables_}, [this, &cache](Context&, Stream stream) {
    if (is_holding_) cache.finish(stream);
  });
}

/// Only a hint, since the indexes may change before the lookup. A CPU would gain nothing by
/// copying within its own memory sooner.
void StepTasks::add_prefetch(const Schedule& schedule) {
  const RowCache& cache = model_.tables().cache();
  const bool is_ahead = find_row(schedule, Phase::input_data_dist)->batch >
                        find_row(schedule, Phase::embedding_lookup)->batch;
  if (!is_ahead || !cache.is_used() || (device_is_host() && !cache.has_disk())) return;
  std::vector<const Group*> hoisted;
  for (const Group& group : groups_) {
    if (group.routes.lookups.is_hoisted) hoisted.push_back(&group);
  }
  enter_lane("prefetch");
  add_hold(hoisted, Wanted::ahead);
}

}  // namespace sparsedist
