#include <gtest/gtest.h>

#include <random>

#include "lib/executor/executor.hpp"
#include "lib/pipeline/evaluate.hpp"
#include "lib/pipeline/step_tasks.hpp"
#include "tests/lib/support/experiment.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

using enum Phase;

/// Every row on a lane of its own, so that only the derived waits keep the order.
Schedule hand_written() {
  Schedule rows{{copy_batch_to_device, 4}, {input_post_proc, 3},    {input_splits_dist, 2},
                {input_data_dist, 2},      {embedding_output_dist}, {dense_forward},
                {embedding_backward},      {dense_backward},        {dense_optimizer_step},
                {embedding_grad_dist},     {embedding_update},      {embedding_lookup, 1}};
  for (ScheduleRow& row : rows) row.lane = name_of(row.phase);
  return rows;
}

Experiment mixed(Schedule schedule) {
  Experiment experiment = small_dlrm();
  experiment.model.dropout = 0.1;
  experiment.tables[0].sharding = Sharding::row_wise;
  experiment.tables[2].sharding = Sharding::data_parallel;
  experiment.pipeline.schedule = std::move(schedule);
  return experiment;
}

std::vector<Schedule> exact_schedules() {
  return {named_schedule("base"), named_schedule("sparse_dist"), named_schedule("fused"),
          hand_written()};
}

/// Each lane gets a random pace, different on each rank.
void delay_lanes(Executor& executor, std::uint64_t seed) {
  std::mt19937_64 random(seed * 31 + test_world().rank());
  std::vector<unsigned> slowness(phase_count);
  for (unsigned& lane : slowness) lane = 1U << random() % 7;
  executor.delay = [=](const Task& task) mutable { return random() % slowness[task.lane] != 0; };
}

/// This rank's, for one batch, by a pipeline of their own.
std::vector<float> logits_of(Model& model, Experiment experiment, std::int64_t step) {
  experiment.steps = step + 1;
  SampleSource source(experiment, step);
  std::vector<float> logits;
  const auto keep = [&](const StepReport& done) {
    logits.assign(done.outputs.begin(), done.outputs.end());
  };
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = keep});
  while (pipeline.step()) continue;
  return logits;
}

TEST(Pipeline, ExactSchedulesGiveTheSameBits) {
  const Outcome base = train(mixed(named_schedule("base")));
  for (const Schedule& schedule : exact_schedules()) expect_same_bits(train(mixed(schedule)), base);
  expect_same_bits(train(mixed(named_schedule("semi_sync"))), base);  // still before stale_after
}

TEST(Pipeline, SemiSyncMatchesAReferenceWithItsStaleness) {
  const Outcome base = train(mixed(named_schedule("base")));
  for (const int stale_after : {0, 4}) {
    Experiment experiment = mixed(named_schedule("semi_sync"));
    experiment.pipeline.stale_after = stale_after;
    expect_matches_reference(experiment);
    const Outcome stale = train(experiment);
    EXPECT_EQ(stale.losses[stale_after], base.losses[stale_after]);
    EXPECT_NE(stale.losses[stale_after + 1], base.losses[stale_after + 1]);
  }
}

TEST(Pipeline, FillsAndDrainsOnShortData) {
  for (const std::string_view name : schedule_names()) {
    for (const int steps : {0, 1, 2, 3}) {
      Experiment experiment = mixed(named_schedule(name));
      experiment.pipeline.stale_after = 0;
      experiment.steps = steps;
      expect_matches_reference(experiment);
    }
  }
}

TEST(Pipeline, DelayedLanesChangeNoBit) {
  std::vector<Schedule> schedules = exact_schedules();
  schedules.push_back(named_schedule("semi_sync"));
  for (const Schedule& schedule : schedules) {
    Experiment experiment = mixed(schedule);
    experiment.pipeline.stale_after = 3;
    const Outcome prompt = train(experiment);
    for (int seed = 0; seed < 6; ++seed) {
      experiment.pipeline.inspect = [&](StepTasks&, Executor& executor) {
        delay_lanes(executor, seed);
      };
      expect_same_bits(train(experiment), prompt);
    }
  }
}

TEST(Pipeline, DelayedLanesExposeAMissingWait) {
  Experiment experiment = mixed(hand_written());
  const Outcome prompt = train(experiment);
  int differing = 0;
  for (int seed = 0; seed < 12; ++seed) {
    experiment.pipeline.inspect = [&](StepTasks& tasks, Executor& executor) {
      delay_lanes(executor, seed);
      tasks.of(embedding_lookup).front().reads.clear();  // so it no longer waits for the update
    };
    differing += train(experiment).losses != prompt.losses;
  }
  EXPECT_GT(differing, 0);
}

TEST(Pipeline, DetachingAtEveryStepChangesNoBitAndLosesNoBatch) {
  for (const Schedule& schedule : exact_schedules()) {
    Experiment experiment = mixed(schedule);
    const Outcome attached = train(experiment);
    std::vector<std::int64_t> steps;
    experiment.pipeline.on_step = [&](const StepReport& report) { steps.push_back(report.step); };
    expect_same_bits(train(experiment,
                           [&](Pipeline& pipeline, Model& model) {
                             pipeline.detach();
                             EXPECT_EQ(std::ssize(steps), model.steps());
                             logits_of(model, experiment, 0);
                             if (model.steps() % 2) pipeline.attach();
                           }),
                     attached);
    EXPECT_EQ(steps, (std::vector<std::int64_t>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  }
}

TEST(Pipeline, AfterADetachTheNextStepSeesTheModelAsItIsThen) {
  Experiment experiment = mixed(named_schedule("fused"));  // which has looked the next batch up
  experiment.model.dropout = 0;
  std::vector<float> called;
  experiment.pipeline.on_step = [&](const StepReport& report) {
    if (report.step != 3) return;
    ASSERT_EQ(report.outputs.size(), called.size());
    for (std::size_t i = 0; i < called.size(); ++i) EXPECT_NEAR(report.outputs[i], called[i], 1e-6);
  };
  train(experiment, [&](Pipeline& pipeline, Model& model) {
    if (model.steps() != 3) return;
    pipeline.detach();
    const std::vector<StateArray> state = model.state();
    for (const auto& part : state.front().parts)
      zero_bytes({}, part.data, part.rows * part.columns * sizeof(float));
    model.restored(model.steps(), model.updates());
    called = logits_of(model, experiment, 3);
  });
}

TEST(Pipeline, EvaluatingBetweenStepsChangesNoBit) {
  for (const std::string_view name : schedule_names()) {
    Experiment experiment = mixed(named_schedule(name));
    experiment.pipeline.stale_after = 0;
    Experiment one_epoch = experiment;
    one_epoch.steps = 4;
    const auto evaluate_all = [&](Pipeline& pipeline, Model& model) {
      pipeline.flush();
      SampleSource source(one_epoch);
      EXPECT_EQ(evaluate(model, source).samples, 29);
    };
    expect_same_bits(train(experiment, evaluate_all), train(experiment));
  }
}

TEST(Pipeline, AHostCollectiveIsRefusedUntilItIsFlushed) {
  train(small_dlrm(), [](Pipeline& pipeline, Model&) {
    EXPECT_NE(error_of([] { test_world().barrier(); }).find("must be flushed"), std::string::npos);
    pipeline.flush();
    test_world().barrier();
  });
}

TEST(Pipeline, AllRanksSeeOneRanksSignalAtTheSameStep) {
  Experiment experiment = small_dlrm();
  std::vector<int> signals;
  experiment.pipeline.on_step = [&](const StepReport& report) { signals.push_back(report.signal); };
  train(experiment, [](Pipeline& pipeline, Model& model) {
    if (model.steps() == 4) pipeline.signal(test_world().rank() + 1 == test_world().size() ? 2 : 1);
  });
  EXPECT_EQ(signals, (std::vector{0, 0, 0, 0, 2, 0, 0, 0, 0, 0}));
}

TEST(Schedule, AFaultIsRefusedByRow) {
  const auto refusal = [](const std::function<void(Schedule&)>& spoil) {
    Schedule schedule = named_schedule("base");
    spoil(schedule);
    return error_of([&] { check_training_schedule(schedule); });
  };
  EXPECT_EQ(refusal([](Schedule&) {}), "");
  EXPECT_EQ(refusal([](Schedule& rows) { rows.erase(rows.begin() + 3); }),
            "schedule row 4 (embedding_lookup) needs input_data_dist, which is missing");
  EXPECT_EQ(refusal([](Schedule& rows) { rows.pop_back(); }),
            "the schedule is missing dense_optimizer_step");
  EXPECT_EQ(
      refusal([](Schedule& rows) { std::swap(rows[6], rows[7]); }),
      "schedule row 7 (dense_backward) reads a batch before row 8 (dense_forward) has written it");
  EXPECT_EQ(refusal([](Schedule& rows) {
              rows.push_back({dense_forward, 0, "x", false, "job.yaml:9"});
            }),
            "job.yaml:9: schedule row 14 (dense_forward) repeats row 7 (dense_forward)");
  const auto look_ahead = [](Schedule& rows) {
    for (int row = 0; row <= 4; ++row) rows[row].batch = 1;
  };
  EXPECT_TRUE(
      refusal(look_ahead).starts_with("schedule row 5 (embedding_lookup) reads stale tables"));
  EXPECT_EQ(refusal([&](Schedule& rows) {
              look_ahead(rows);
              rows[4].stale = true;
            }),
            "");
}

TEST(Schedule, AnyThatPassesTheCheckGivesTheSameBits) {
  Experiment experiment = mixed(named_schedule("base"));
  experiment.steps = 5;
  const Outcome base = train(experiment);
  std::mt19937_64 random(1);
  Schedule& schedule = experiment.pipeline.schedule;
  for (int walk = 0; walk < 12; ++walk) {
    for (int move = 0; move < 150; ++move) {
      Schedule changed = schedule;
      const std::size_t row = random() % (changed.size() - 1);
      changed[row].lane = std::to_string(random() % 4);
      if (random() % 2) changed[row].batch = random() % 4;
      if (random() % 2) std::swap(changed[row], changed[row + 1]);
      if (error_of([&] { check_training_schedule(changed); }).empty()) schedule = changed;
    }
    SCOPED_TRACE(chart(schedule));
    experiment.pipeline.inspect = [&](StepTasks&, Executor& executor) {
      delay_lanes(executor, walk);
    };
    expect_same_bits(train(experiment), base);
  }
}

}  // namespace
}  // namespace sparsedist::testing
