#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "lib/metrics/criterion.hpp"
#include "lib/metrics/evaluation_totals.hpp"
#include "mpi/collectives.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

/// One sample of a schema with one task.
struct Scored {
  std::vector<float> outputs;
  double target;
  float weight = 1;
  std::string group;
  std::string segment;
};
using ScoredSamples = std::vector<Scored>;

/// The last rank gets most of the samples, and with three ranks or more, rank 1 gets none.
TaskEvaluation pooled(TaskSpec task, const ScoredSamples& samples) {
  World& world = test_world();
  task.column = 0;
  const Schema schema{.tasks = {task}};
  const auto read = [&](const std::string& column, std::span<const std::int64_t> rows) {
    std::vector<std::string> cells;
    for (const auto row : rows)
      cells.push_back(column == "group" ? samples[row].group : samples[row].segment);
    return cells;
  };
  EvaluationTotals totals(schema, {"group", {"segment"}, read});
  Batch batch{
      1, PinnedBuffer<std::int64_t>(1), {}, PinnedBuffer<float>(1), PinnedBuffer<double>(1)};
  for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
    if (world.rank() != (i % 4 == 0 ? 0 : world.size() - 1)) continue;
    batch.rows[0] = i, batch.weights[0] = samples[i].weight, batch.dense[0] = samples[i].target;
    totals.add(batch, samples[i].outputs);
  }
  Evaluation all = std::move(totals).over_ranks(world);
  EXPECT_EQ(all.samples, std::ssize(samples));
  const double loss = all.tasks.at(0).figures[Metric::loss];
  EXPECT_TRUE(std::isnan(loss) ? std::isnan(all.loss) : all.loss == task.weight * loss);
  return all.tasks.at(0);
}

/// With tied scores, weights of 0, missing targets and empty cells.
ScoredSamples random_samples(const TaskSpec& task, int count) {
  std::mt19937 random(5);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  ScoredSamples samples(count);
  for (Scored& sample : samples) {
    for (int c = 0; c < task.width(); ++c) sample.outputs.push_back(below(9) * 0.5F - 2);
    const std::array targets{1.0 * (below(3) == 0), below(11) / 10.0, 1e6 + below(50),
                             1.0 * below(3)};
    sample.target = below(8) == 0 ? NAN : targets.at(static_cast<int>(task.type));
    sample.weight = below(4) * 0.3F;
    sample.group = below(10) == 0 ? "" : std::to_string(below(25));
    sample.segment = std::string(below(3), 's');
  }
  return samples;
}

ScoredSamples those(ScoredSamples samples, const std::function<bool(const Scored&)>& is_kept) {
  std::erase_if(samples, std::not_fn(is_kept));
  return samples;
}

double weighted_sum(const ScoredSamples& samples, const std::function<double(const Scored&)>& f) {
  double sum = 0;
  for (const Scored& sample : samples) sum += sample.weight * f(sample);
  return sum;
}

double weight_of(const ScoredSamples& samples) {
  return weighted_sum(samples, [](auto&) { return 1; });
}

double auc_by_pairs(const ScoredSamples& samples) {
  double ordered = 0, pairs = 0;
  for (const Scored& a : samples) {
    for (const Scored& b : samples) {
      const double pair = a.target * (1 - b.target) * a.weight * b.weight;
      ordered += pair * ((a.outputs[0] > b.outputs[0]) + 0.5 * (a.outputs[0] == b.outputs[0]));
      pairs += pair;
    }
  }
  return ordered / pairs;
}

double gauc_by_pairs(const ScoredSamples& samples) {
  std::map<std::string, ScoredSamples> groups;
  for (const Scored& sample : samples) groups[sample.group].push_back(sample);
  double sum = 0, weight = 0;
  for (const auto& [name, members] : groups) {
    if (name.empty() || std::isnan(auc_by_pairs(members))) continue;
    sum += weight_of(members) * auc_by_pairs(members);
    weight += weight_of(members);
  }
  return sum / weight;
}

double plain_prediction(const TaskSpec& task, const Scored& sample) {
  const double x = sample.outputs[0];
  return task.type == TaskType::regression ? task.mean + task.deviation * x
                                           : 1 / (1 + std::exp(-x));
}

Figures by_definition(const TaskSpec& task, const ScoredSamples& all) {
  using enum Metric;
  const ScoredSamples samples = those(all, [](auto& s) { return !std::isnan(s.target); });
  const auto mean = [&](auto f) { return weighted_sum(samples, f) / weight_of(samples); };
  Figures figures{std::ssize(samples)};
  auto& values = figures.values;
  if (task.type == TaskType::multiclass) {
    values[loss] = values[logloss] = mean([](auto& s) {
      double sum = 0;
      for (const double output : s.outputs) sum += std::exp(output);
      return std::log(sum) - s.outputs[static_cast<int>(s.target)];
    });
    values[accuracy] = mean([](auto& s) {
      return std::ranges::max_element(s.outputs) - s.outputs.begin() == s.target;
    });
    return figures;
  }
  const auto p = [&](const Scored& s) { return plain_prediction(task, s); };
  const double rate = mean([](auto& s) { return s.target; });
  values[calibration] = mean(p) / rate;
  if (task.type == TaskType::regression) {
    values[rmse] = std::sqrt(mean([&](auto& s) { return std::pow(p(s) - s.target, 2); }));
    values[mae] = mean([&](auto& s) { return std::fabs(p(s) - s.target); });
    values[loss] = std::pow(values[rmse] / task.deviation, 2) / 2;
    return figures;
  }
  const auto entropy = [](double y, double q) { return -y * log(q) - (1 - y) * log(1 - q); };
  values[loss] = values[logloss] = mean([&](auto& s) { return entropy(s.target, p(s)); });
  values[ne] = values[logloss] / entropy(rate, rate);
  values[auc] = auc_by_pairs(samples);
  values[gauc] = gauc_by_pairs(samples);
  if (task.type == TaskType::binary)
    values[accuracy] = mean([&](auto& s) { return (p(s) > 0.5) == (s.target == 1); });
  return figures;
}

void expect_figures(const Figures& found, const Figures& expected) {
  EXPECT_EQ(found.samples, expected.samples);
  EXPECT_EQ(found.values.size(), expected.values.size());
  for (const auto& [metric, value] : expected.values)
    EXPECT_NEAR(found[metric], value, 1e-12 * std::max(1.0, value)) << metric.name();
}

std::vector<TaskSpec> a_task_of_each_type() {
  return {{"click"},
          {.name = "share", .type = TaskType::rate, .weight = 3},
          {.name = "a.price", .type = TaskType::regression, .mean = 1e6 + 20, .deviation = 8},
          {.name = "kind", .type = TaskType::multiclass, .classes = {"a", "b", "c"}}};
}

TEST(Metrics, MatchTheirDefinitionsOverallAndBySegment) {
  for (const TaskSpec& task : a_task_of_each_type()) {
    SCOPED_TRACE(task.name);
    const ScoredSamples samples = random_samples(task, 400);
    const TaskEvaluation found = pooled(task, samples);
    expect_figures(found.figures, by_definition(task, samples));
    std::set<std::string> values;
    for (const SegmentFigures& segment : found.segments) {
      values.insert(segment.value);
      const auto is_in = [&](auto& sample) { return sample.segment == segment.value; };
      expect_figures(segment.figures, by_definition(task, those(samples, is_in)));
    }
    EXPECT_EQ(values, (std::set<std::string>{"", "s", "ss"}));
  }
}

TEST(Metrics, PoolTheRarestSegments) {
  // Each of the commonest values is rare on the ranks that have few samples.
  ScoredSamples samples = random_samples({}, 600);
  for (int i = 0; i < 600; ++i) samples[i].segment = std::to_string(1000 + (i < 450 ? i / 3 : i));
  const auto segments = pooled({}, samples).segments;
  ASSERT_EQ(segments.size(), 101);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(segments[i].value, std::to_string(1000 + i));
  EXPECT_EQ(segments[100].value, "(others)");
  expect_figures(segments[100].figures, by_definition({}, {samples.begin() + 300, samples.end()}));
}

TEST(Metrics, ACurveHasPointsOfEqualWeightInOrder) {
  for (const TaskSpec& task : std::array{a_task_of_each_type()[1], a_task_of_each_type()[2]}) {
    // 100 scores, each of weight 3, so that each point has five.
    ScoredSamples samples;
    for (int i = 0; i < 200; ++i)
      samples.push_back(
          {{static_cast<float>(i * 37 % 100 - 50) / 8}, i % 7 / 7.0, i < 100 ? 1.F : 2.F});
    const auto curve = pooled(task, samples).curve;
    ASSERT_EQ(curve.size(), 20);
    for (int point = 0; point < 20; ++point) {
      const auto own = those(
          samples, [&](auto& s) { return static_cast<int>(s.outputs[0] * 8 + 50) / 5 == point; });
      const double predicted =
          weighted_sum(own, [&](auto& s) { return plain_prediction(task, s); });
      EXPECT_EQ(curve[point].weight, 15);
      EXPECT_NEAR(curve[point].predicted, predicted / 15, 1e-12 * predicted);
      EXPECT_NEAR(curve[point].observed, weighted_sum(own, &Scored::target) / 15, 1e-12);
    }
  }
}

TEST(Metrics, AreUndefinedWhereTheyMeanNothing) {
  const Figures one_class = pooled({}, {{{0.5}, 1, 0.3F, "a"}, {{-1}, 1, 0.7F, "a"}}).figures;
  for (const Metric metric : {Metric::auc, Metric::gauc, Metric::ne})
    EXPECT_TRUE(std::isnan(one_class[metric])) << name_of(metric);
  EXPECT_GT(one_class[Metric::logloss], 0);

  const Figures signs = pooled({.type = TaskType::regression}, {{{1}, 3}, {{1}, -1}}).figures;
  EXPECT_TRUE(std::isnan(signs[Metric::calibration]));
  EXPECT_EQ(signs[Metric::rmse], 2);

  for (const ScoredSamples& samples :
       {ScoredSamples{}, ScoredSamples{{{1}, NAN}}, ScoredSamples{{{NAN}, 1}, {{1}, 0}}}) {
    for (const auto& [metric, value] : pooled({}, samples).figures.values)
      EXPECT_TRUE(std::isnan(value)) << metric.name();
  }
}

TEST(Metrics, AucIsExactWithinItsRoomAndCloseBeyondIt) {
  World& world = test_world();
  constexpr int count = 300000;
  constexpr std::size_t little_room = 1 << 14;
  // Spread widely, and crowded as an untrained model's are.
  for (const double spread : {3.0, 1e-3}) {
    std::minstd_rand random(9);
    ScoreHistogram exact, cramped(little_room);
    double ordered = 0, negatives = 0;
    for (int i = 0; i < count; ++i) {  // ascending scores, so that the exact value needs no sort
      const bool is_positive = static_cast<int>(random() % count) < i;
      (is_positive ? ordered : negatives) += is_positive ? negatives : 1;
      if (i % world.size() != world.rank()) continue;
      const auto score = static_cast<float>(spread * (2.0 * i / count - 0.7));
      for (auto* scores : {&exact, &cramped}) scores->add(ScoreBin::of(0, score, is_positive, 1));
    }
    EXPECT_LE(cramped.bins(), little_room);
    for (auto* scores : {&exact, &cramped}) scores->spread(world, std::array{0U});
    EXPECT_LT(exact.bins(), 1.1 * count / world.size());
    const double auc = ordered / (negatives * (count - negatives));
    EXPECT_NEAR(exact.aucs(world, 1)[0], auc, 1e-14);
    EXPECT_NEAR(cramped.aucs(world, 1)[0], auc, 1e-4);
  }
}

TEST(Metrics, ACriterionNamesATaskAndKnowsWhatIsBetter) {
  const auto tasks = a_task_of_each_type();
  const auto find = [&](const char* text) { return Criterion::find(text, tasks, false); };
  EXPECT_FALSE(find("")->task || find("loss")->task);
  EXPECT_EQ(find("auc")->name(), "click.auc");
  EXPECT_EQ(find("mae")->name(), "a.price.mae");
  EXPECT_EQ(find("a.price.loss")->task, "a.price");
  for (const char* wrong : {"gauc", "share.accuracy", "samples", "click", "AUC"})
    EXPECT_FALSE(find(wrong)) << wrong;
  for (const std::string& choice : Criterion::choices(tasks, false))
    EXPECT_EQ(find(choice.c_str())->name(), choice);

  const auto prefers = [&](const char* text, double a, double b) {
    return find(text)->badness(a) < find(text)->badness(b);
  };
  EXPECT_TRUE(prefers("auc", 0.8, 0.7) && prefers("accuracy", 0.8, 0.7) && prefers("auc", 0, NAN));
  EXPECT_TRUE(prefers("rmse", 1, 2) && prefers("ne", 0.7, 0.8) && prefers("loss", 1, 2));
  EXPECT_TRUE(prefers("calibration", 1.1, 0.8) && prefers("calibration", 0.9, 1.2));
}

}  // namespace
}  // namespace sparsedist::testing
