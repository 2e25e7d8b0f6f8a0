#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "lib/events/event_log.hpp"
#include "lib/executor/executor.hpp"
#include "lib/pipeline/evaluate.hpp"
#include "mpi/collectives.hpp"
#include "tests/lib/support/meter.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

/// One table of three uneven partitions and one with a tiny budget, under popular ids that drift.
Experiment drifting(Sharding sharding, const char* schedule) {
  Experiment experiment = small_dlrm(4);
  experiment.tables[0].rows = 1000;
  experiment.tables[0].prune = {200, 3};
  experiment.tables[1].prune = {3, 2};
  experiment.shard_all(sharding);
  experiment.pipeline = {named_schedule(schedule), 0};
  experiment.draw_samples(80);
  std::mt19937 random(2);
  for (std::size_t row = 0; row < experiment.samples.size(); ++row) {
    auto& bags = experiment.samples[row].bags;
    for (int i = 0; i < 25; ++i) bags[0].push_back(random() % 150 + row * 10);
    bags[1].insert(bags[1].end(), row / 16 + 1, row / 16 + 6);
  }
  return experiment;
}

struct Collector : EventSink {
  std::vector<LogEntry> entries;
  void write(const LogEntry& entry) override { entries.push_back(entry); }
};

template <class T>
T field(const LogEntry& entry, const std::string& name) {
  return std::get<T>(std::ranges::find(entry.fields, name, &Field::first)->second);
}

TEST(Pruning, EvictsTheReferencesIdsUnderEachShardingAndSchedule) {
  for (const Sharding sharding : {Sharding::table_wise, Sharding::row_wise}) {
    for (const char* schedule : {"base", "sparse_dist", "fused", "semi_sync"}) {
      SCOPED_TRACE(std::string(name_of(sharding)) + ", " + schedule);
      const Experiment experiment = drifting(sharding, schedule);
      const Outcome actual = train(experiment);
      if (!test_world().is_root()) continue;
      const Outcome expected = Reference(experiment, actual.before).train();
      expect_close(actual, expected);
      for (const std::string table : {"/tables/user/", "/tables/item/"}) {
        for (const char* array : {"row_ids", "slots", "utility"}) {
          EXPECT_TRUE(actual.after.at(table + array) == expected.after.at(table + array))
              << table << array;
        }
      }
    }
  }
}

TEST(Pruning, AReusedRowStartsAfreshWhetherPipelinedOrNot) {
  for (const OptimizerType type : {OptimizerType::adam, OptimizerType::adagrad}) {
    Experiment experiment = drifting(Sharding::row_wise, "base");
    experiment.optimizers.tables.type = type;
    expect_matches_reference(experiment);
    const Outcome base = train(experiment);
    experiment.pipeline.schedule = named_schedule("fused");
    expect_same_bits(train(experiment), base);
  }
}

TEST(Pruning, EvaluatingAndDetachingChangeNoWeightOrCounter) {
  const Experiment experiment = drifting(Sharding::row_wise, "fused");
  const auto interrupt = [&](Pipeline& pipeline, Model& model) {
    if (model.steps() % 2) return pipeline.detach();
    pipeline.flush();
    SampleSource source(experiment);
    evaluate(model, source);
  };
  expect_same_bits(train(experiment, interrupt), train(experiment));
}

TEST(Pruning, LogsEachPassOnce) {
  Experiment experiment = drifting(Sharding::row_wise, "sparse_dist");
  const auto collector = std::make_shared<Collector>();
  EventLog events;
  events.add_sink(collector);
  experiment.pipeline.events = &events;
  train(experiment);
  EXPECT_NE(collector->entries.empty(), test_world().is_root());
  if (!test_world().is_root()) return;

  std::string passes;
  std::map<std::string, std::int64_t> evicted;
  for (const LogEntry& entry : collector->entries) {
    evicted[entry.table] += field<std::int64_t>(entry, "rows_evicted");
    if (entry.table != "user") continue;
    passes += entry.name + '@' + std::to_string(entry.step) + ' ';
    EXPECT_EQ(field<double>(entry, "hit_rate") > 0, entry.step > 1);
    if (entry.step > 1) continue;
    EXPECT_DOUBLE_EQ(field<double>(entry, "occupancy"),
                     field<std::int64_t>(entry, "rows_moved") / 197.0);
  }
  EXPECT_EQ(passes, "warm_up@1 warm_up@2 eviction@3 eviction@6 eviction@9 ");
  EXPECT_GT(evicted["user"], 20);
  EXPECT_GT(evicted["item"], 1);
}

// Logging waits for the other ranks' hosts: see Transport for why that could deadlock on GPUs.
TEST(Pruning, RanksLogAPassOnlyOnceAllHaveStartedTheSameExchanges) {
  const Experiment experiment = drifting(Sharding::row_wise, "sparse_dist");
  Meter meter;
  const auto model = build_model(experiment, meter);
  SampleSource source(experiment);
  EventLog events;
  const auto compare_ranks = [&](const StepReport& report) {
    if (report.step != 0) return;  // which a pass follows
    EXPECT_EQ(all_gather(test_world(), meter.operations),
              std::vector(test_world().size(), meter.operations));
  };
  // Rank 0 runs ahead with the later batches' ids, and the others lag with them.
  const Phase slow = test_world().is_root() ? Phase::dense_optimizer_step : Phase::input_post_proc;
  const auto hold_back = [&](StepTasks&, Executor& executor) {
    executor.delay = [&, polls = 0](const Task& task) mutable {
      return task.phase == slow && ++polls % 200 != 0;
    };
  };
  Pipeline pipeline(*model, source,
                    {.on_step = compare_ranks, .events = &events, .inspect = hold_back});
  for (int step = 0; step < 2; ++step) pipeline.step();
}

TEST(Pruning, RefusesAReplicatedTable) {
  const std::string message =
      error_of([] { build_model(drifting(Sharding::data_parallel, "base")); });
  EXPECT_NE(message.find("user"), std::string::npos) << message;
  EXPECT_NE(message.find("since the table is pruned"), std::string::npos) << message;
}

}  // namespace
}  // namespace sparsedist::testing
