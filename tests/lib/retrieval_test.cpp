#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "lib/batch/item_rows.hpp"
#include "lib/executor/executor.hpp"
#include "lib/models/models.hpp"
#include "lib/pipeline/evaluate.hpp"
#include "lib/pipeline/recommend.hpp"
#include "lib/pipeline/step_tasks.hpp"
#include "mpi/collectives.hpp"
#include "tests/lib/support/reference_layers.hpp"
#include "tests/lib/support/small_log.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

constexpr std::array retrieving_models{ModelType::two_tower, ModelType::sasrec, ModelType::hstu};

RetrievalSpec& retrieval_of(Experiment& experiment) { return experiment.schema.tasks[0].retrieval; }

TEST(Retrieval, EachModelAndKindOfNegativesMatchesTheReference) {
  for (const ModelType type : retrieving_models) {
    for (const int kind : {0, 1, 2, 3}) {
      SCOPED_TRACE(fmt::format("{}, negatives {}", name_of(type), kind));
      Experiment experiment = small_log(type);
      RetrievalSpec& spec = retrieval_of(experiment);
      spec.draws = kind < 2 ? 7 : 0;
      spec.in_batch = kind == 1 || kind == 2;
      spec.all = kind == 3;
      spec.log_q = type != ModelType::sasrec || kind != 2;
      experiment.model.dropout = kind % 2 * 0.2;
      experiment.model.heads = 1 + kind / 2;
      experiment.model.popularity = kind == 0 || kind == 2;
      experiment.model.shortcut = kind < 2 ? 0.5 : 0;
      if (kind == 1) experiment.model.tower = {5};
      experiment.tables[1].sharding =
          std::array{Sharding::row_wise, Sharding::data_parallel, Sharding::column_wise,
                     Sharding::table_row_wise}[kind];
      expect_matches_reference(experiment);
    }
  }
}

TEST(Retrieval, DinMatchesTheReference) {
  Experiment experiment = small_log(ModelType::din);
  experiment.tables[1].sharding = Sharding::row_wise;
  expect_matches_reference(experiment);
  experiment.model.attention.clear();
  expect_matches_reference(experiment);
}

TEST(Retrieval, PrunedFrozenAndStaleTablesMatchTheReference) {
  Experiment experiment = small_log(ModelType::hstu);
  experiment.steps = 8;
  experiment.tables[1].prune = {9, 2};
  experiment.tables[2].is_frozen = true;
  experiment.pipeline = {named_schedule("semi_sync"), 1};
  expect_matches_reference(experiment);
}

TEST(Retrieval, SchedulesAndDelayedLanesChangeNoBit) {
  Experiment experiment = small_log(ModelType::sasrec);
  retrieval_of(experiment).in_batch = true;
  experiment.pipeline.schedule = named_schedule("base");
  const Outcome base = train(experiment);
  for (const char* name : {"sparse_dist", "fused"}) {
    experiment.pipeline.schedule = named_schedule(name);
    experiment.pipeline.inspect = [](StepTasks&, Executor& executor) {
      executor.delay = [random = std::mt19937_64(test_world().rank())](const Task& task) mutable {
        return random() % (2 + 5 * (task.lane % 2)) != 0;
      };
    };
    expect_same_bits(train(experiment), base);
  }
}

TEST(Retrieval, Bf16StaysCloseToFp32) {
  for (const ModelType type : {ModelType::two_tower, ModelType::din, ModelType::hstu}) {
    Experiment experiment = small_log(type);
    experiment.steps = 2;
    experiment.model.popularity = true;
    experiment.model.shortcut = 0.5;
    experiment.model.attention = {5};  // under the softmax, a second bias has almost no gradient
    const Outcome exact = train(experiment);
    experiment.precision = Precision::bf16;
    const Outcome rounded = train(experiment);
    EXPECT_NE(rounded.losses, exact.losses);
    expect_close(rounded, exact, 0.03, 0.3);
  }
}

TEST(Retrieval, DrawsAreUniformAndDifferByStep) {
  Experiment experiment = small_log(ModelType::two_tower);
  retrieval_of(experiment).draws = 13'000;
  const Draws draws(experiment.schema, 1, 0), next(experiment.schema, 1, 1);
  std::vector<int> counts(13);
  int repeats = 0;
  for (std::int64_t j = 0; j < draws.count; ++j) {
    ++counts.at(draws.item(j));
    repeats += draws.item(j) == next.item(j);
  }
  for (const int count : counts) EXPECT_NEAR(count, 1000, 130);
  EXPECT_NEAR(repeats, 1000, 130);
}

/// The query at every place of this rank's samples in the first training step, sample by sample.
std::map<std::int64_t, std::vector<float>> queries_at_all_places(Experiment experiment) {
  experiment.steps = 1;
  std::map<std::int64_t, std::vector<float>> found;
  const auto read_queries = [&](Context& context, Stream stream) {
    const Graph& graph = context.frame.graph();
    const Matrix x = context.frame.value(graph.nodes[graph.losses[0].index].inputs[0]);
    for (std::int64_t b = 0, first = 0; b < context.batch.samples; ++b) {
      const std::int64_t length = context.batch.length(log_columns::seen, b);
      std::vector<float>& own = found[context.batch.rows[b]] =
          std::vector<float>(length * x.stride);
      copy_bytes(stream, own.data(), x.band(first, length).data, own.size() * sizeof(float));
      first += length;
    }
  };
  experiment.pipeline.inspect = [&](StepTasks& tasks, Executor&) {
    Task& last = tasks.of(Phase::dense_forward).back();
    last.start = [&, start = last.start](std::int64_t step, Stream stream) {
      start(step, stream);
      read_queries(tasks.context(step), stream);
    };
  };
  train(experiment);
  return found;
}

TEST(Retrieval, ChangingALaterEventChangesNoEarlierScore) {
  for (const ModelType type : {ModelType::sasrec, ModelType::hstu}) {
    Experiment experiment = small_log(type);
    experiment.model.dropout = 0.2;
    experiment.model.shortcut = 0.5;
    const auto before = queries_at_all_places(experiment);
    for (Sample& sample : experiment.samples) {
      if (sample.bags[log_columns::seen].empty()) continue;
      sample.bags[log_columns::seen].back() += 1;
      sample.bags[log_columns::times].back() = std::bit_cast<std::uint64_t>(2e9);
      sample.bags[log_columns::targets].back() = 0;
    }
    for (const auto& [row, after] : queries_at_all_places(experiment)) {
      if (after.empty()) continue;
      EXPECT_EQ(std::ranges::mismatch(after, before.at(row)).in1 - after.begin(),
                std::ssize(after) - 8);
    }
  }
}

/// Turns the samples into users' queries, of which the third has nothing to go on.
Experiment with_queries(ModelType type) {
  Experiment experiment = small_log(type);
  experiment.steps = 4;
  experiment.model.popularity = type != ModelType::sasrec;
  experiment.samples[2].bags[log_columns::user].clear();
  for (std::uint64_t row = 0; Sample & sample : experiment.samples) {
    sample.bags[log_columns::targets].clear();
    for (std::uint64_t item = 0; item < 13; ++item) {
      if (row == 7 || (item + row) % 5 == 0) sample.bags[log_columns::excluded].push_back(item);
    }
    sample.bags[log_columns::relevant] = {row % 6, 6 + row % 7, no_item};
    sample.bags[log_columns::relevant].resize(1 + row++ % 3);
  }
  return experiment;
}

/// By the reference, or by popularity if it has no scores.
std::vector<std::uint32_t> ranked_by(const std::vector<double>& scores, const Sample& sample,
                                     int k) {
  std::vector<std::uint32_t> items;
  for (std::uint32_t item = 0; item < 13; ++item) {
    if (std::ranges::count(sample.bags[log_columns::excluded], item) == 0) items.push_back(item);
  }
  if (!scores.empty())
    std::ranges::stable_sort(items, {}, [&](auto item) { return -scores[item]; });
  items.resize(std::min<std::size_t>(k, items.size()));
  return items;
}

std::vector<double> reference_scores(const Experiment& experiment, const Snapshot& state,
                                     std::int64_t row) {
  if (row == 2) return {};
  Variables variables;
  BatchMoments moments;
  tape.clear();
  return retrieval_scores({experiment, 0, row, state, state, variables, nullptr, moments});
}

TEST(Retrieval, RecommendsWhatTheReferenceRanksFirst) {
  for (const ModelType type : retrieving_models) {
    const Experiment experiment = with_queries(type);
    const auto model = build_model(experiment);
    const Snapshot state = snapshot(*model);
    for (const int k : {1, 5, 50}) {
      SampleSource source(experiment), again(experiment);
      std::vector<std::int64_t> written{0};
      recommend(*model, source, {k}, [&](std::span<const Recommendation> users) {
        for (const Recommendation& user : users) {
          const std::vector<double> scores = reference_scores(experiment, state, user.row);
          EXPECT_EQ(user.is_popular, scores.empty());
          std::vector<std::uint32_t> items;
          for (const auto& [score, item] : user.best) {
            items.push_back(item);
            EXPECT_NEAR(score, scores.empty() ? score : scores[item], 1e-5);
          }
          EXPECT_EQ(items, ranked_by(scores, experiment.samples[user.row], k)) << user.row;
          written[0] += std::ssize(items);
        }
      });
      EXPECT_EQ(count_recommendations(test_world(), experiment.schema, again, {k}),
                all_reduce_each(test_world(), written, std::plus())[0]);
    }
  }
}

TEST(Retrieval, MetricsFollowTheirFormulas) {
  Experiment experiment = with_queries(ModelType::two_tower);
  retrieval_of(experiment).cutoffs = {2, 6};
  const auto model = build_model(experiment);
  const Snapshot state = snapshot(*model);
  SampleSource source(experiment);
  const Figures found = evaluate(*model, source).tasks.at(0).figures;
  EXPECT_EQ(found.samples, 19);

  std::map<std::string, double> expected;
  for (std::int64_t row = 0; const Sample& sample : experiment.samples) {
    const Ids& relevant = sample.bags[log_columns::relevant];
    for (const auto& [prefix, scores] : {std::pair("", reference_scores(experiment, state, row++)),
                                         std::pair("popular_", std::vector<double>())}) {
      for (const int k : {2, 6}) {
        double hits = 0, gain = 0, ideal = 0;
        for (int rank = 1; const std::uint32_t item : ranked_by(scores, sample, k)) {
          hits += std::ranges::count(relevant, item);
          gain += std::ranges::count(relevant, item) / std::log2(++rank);
        }
        for (int rank = 1; rank <= std::min<int>(k, relevant.size()); ++rank)
          ideal += 1 / std::log2(rank + 1);
        expected[fmt::format("{}hit@{}", prefix, k)] += (hits > 0) / 19.0;
        expected[fmt::format("{}recall@{}", prefix, k)] += hits / relevant.size() / 19;
        expected[fmt::format("{}ndcg@{}", prefix, k)] += gain / ideal / 19;
      }
    }
  }
  EXPECT_EQ(found.values.size(), expected.size());
  for (const auto& [measure, value] : found.values)
    EXPECT_NEAR(value, expected.at(measure.name()), 1e-12) << measure.name();
}

TEST(Retrieval, ACustomGraphCanBeABuiltInModel) {
  Experiment experiment = small_log(ModelType::hstu);
  experiment.model.blocks = 1;
  const Outcome built_in = train(experiment);
  experiment.model = {.type = ModelType::custom};
  experiment.model.graph =
      custom_graph({"seen: op=ids column=seen",
                    "steps: op=tokens in=seen",
                    "a: op=lookup table=item in=steps",
                    "kinds: op=ids column=kinds",
                    "of_kinds: op=tokens in=kinds",
                    "b: op=lookup table=kind in=of_kinds",
                    "events.kind.kinds: op=linear in=b width=8 bias=none",
                    "events: op=sum in=a,events.kind.kinds",
                    "age: op=dense",
                    "query.numbers: op=linear in=age width=8 scale=0.02 bias=0",
                    "context: op=repeat in=query.numbers like=steps",
                    "x: op=sum in=events,context",
                    "positions: op=positions in=x scale=2.8284271247461903",
                    "blocks.0: op=hstu_block in=positions heads=2",
                    "query: op=unit in=blocks.0",
                    "own: op=lookup table=item column=item",
                    "kind: op=lookup table=kind column=kind",
                    "item.kind.kind: op=linear in=kind width=8 bias=none",
                    "price: op=dense columns=price",
                    "item.numbers: op=linear in=price width=8 scale=0.02 bias=0",
                    "all: op=sum in=own,item.kind.kind,item.numbers",
                    "item: op=unit in=all",
                    "score: op=match in=query,item"});
  expect_close(train(experiment), built_in);
}

TEST(Retrieval, AGraphThatMixesRowsIsRefused) {
  const Experiment experiment = small_log(ModelType::sasrec);
  const auto refusal = [&](const std::string& last) {
    const ModelSpec model{.type = ModelType::custom,
                          .graph = custom_graph({"u: op=lookup table=user column=user",
                                                 "v: op=lookup table=item column=item", last})};
    return error_of([&] { trace_model(model, experiment.schema, experiment.tables); });
  };
  EXPECT_EQ(
      refusal("it: op=sum in=u,v"),
      "job.yaml:3: node 'it': sum needs inputs with the same rows, but 'u' has a row for each "
      "sample and 'v' has a row for each item");
  EXPECT_NE(refusal("it: op=match in=v,u").find("a query and then an item"), std::string::npos);
  EXPECT_NE(refusal("it: op=match in=u,v").find("every_place needs"), std::string::npos);
}

}  // namespace
}  // namespace sparsedist::testing
