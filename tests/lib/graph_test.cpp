#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "lib/graph/buffer_plan.hpp"
#include "lib/models/models.hpp"
#include "lib/ops/ops.hpp"
#include "tests/lib/support/experiment.hpp"

namespace sparsedist::testing {
namespace {

Experiment custom(const std::vector<std::string>& lines) {
  Experiment experiment = small_dlrm();
  experiment.model = {.type = ModelType::custom, .graph = custom_graph(lines)};
  return experiment;
}

Graph traced(const Experiment& experiment) {
  return trace_model(experiment.model, experiment.schema, experiment.tables);
}

/// Hoisted transforms, weights from the batch, learned weights, and ids that a layer decides.
Experiment every_kind_of_lookup() {
  return custom(
      {"x: op=dense", "user: op=ids column=user", "seen: op=ids column=seen",
       "recent: op=truncate in=seen length=2", "few: op=fold in=recent modulus=4",
       "pair: op=cross_ids in=user,few", "c: op=slice in=x from=2 width=1",
       "bucket: op=bucketize in=c boundaries=-0.5013,0.0013,0.7013",
       "by_pair: op=lookup table=user in=pair", "by_bucket: op=lookup table=item in=bucket",
       "scaled: op=lookup table=user in=recent weights=x", "places: op=position_weights length=3",
       "history: op=lookup table=user in=seen weights=places",
       "score: op=linear in=by_pair width=1", "level: op=bucketize in=score boundaries=-0.2,0,0.2",
       "by_level: op=lookup table=item in=level",
       "all: op=concat in=by_pair,by_bucket,scaled,history,by_level,c,score",
       "logit: op=linear in=all width=1"});
}

TEST(Graph, SpellingOutDlrmGivesDlrm) {
  const Experiment spelled = custom(
      {"x: op=dense", "bottom.0: op=linear in=x width=6 activation=relu",
       "bottom.1: op=linear in=bottom.0 width=8 activation=relu", "user: op=lookup table=user",
       "seen: op=lookup table=item column=seen", "shown: op=lookup table=item column=shown",
       "flag: op=lookup table=flag", "dots: op=dot in=bottom.1,user,seen,shown,flag",
       "both: op=concat in=bottom.1,dots", "top.0: op=linear in=both width=7 activation=relu",
       "top.1: op=linear in=top.0 width=1"});
  expect_same_bits(train(spelled), train(small_dlrm()));
}

TEST(Graph, HoistedAndInlineLookupsMatchTheReference) {
  for (const Sharding sharding :
       {Sharding::table_wise, Sharding::row_wise, Sharding::data_parallel}) {
    for (const std::string_view schedule : schedule_names()) {
      SCOPED_TRACE(fmt::format("{}, {}", name_of(sharding), schedule));
      Experiment experiment = every_kind_of_lookup();
      experiment.draw_samples(17);
      experiment.steps = 7;
      experiment.shard_all(sharding);
      experiment.pipeline = {named_schedule(schedule), 2};
      expect_matches_reference(experiment);
    }
  }
}

TEST(Graph, SaysWhatWasHoistedAndWhyNot) {
  const std::string text = describe(traced(every_kind_of_lookup()));
  for (const char* expected :
       {"lookup(user, sum) of pair  [hoisted]", "of recent, x  [hoisted]",
        "[inline: its weights depend on places.weight]", "[inline: its ids depend on score.weight]",
        "3 of 5 lookups hoisted"}) {
    EXPECT_NE(text.find(expected), std::string::npos) << expected << " is not in\n" << text;
  }
}

TEST(Graph, ARepeatedTransformIsOneNode) {
  const Graph graph = traced(custom(
      {"seen: op=ids column=seen", "a: op=truncate in=seen length=2",
       "b: op=truncate in=seen length=2", "c: op=truncate in=seen length=3",
       "x: op=lookup table=user in=a", "y: op=lookup table=item in=b",
       "z: op=lookup table=item in=c", "all: op=sum in=x,y,z", "logit: op=linear in=all width=1"}));
  EXPECT_EQ(std::ranges::count(graph.nodes, "truncate(2)", &Node::label), 1);
  EXPECT_EQ(std::ranges::count(graph.nodes, "truncate(3)", &Node::label), 1);
}

TEST(Graph, KeepsOnlyWhatLeadsToAnOutputOrALoss) {
  const Experiment experiment = small_dlrm();
  Tracer tracer(experiment.schema, experiment.tables);
  linear("unused", dense_columns(tracer), 4);
  const Value logit = linear("out", dense_columns(tracer), 1);
  const Graph graph = std::move(tracer).finish({logit});
  EXPECT_EQ(graph.parameters.size(), 2U);
  EXPECT_EQ(graph.nodes[graph.outputs.at(0).index].name, "out");
  EXPECT_EQ(graph.nodes[graph.losses.at(0).index].inputs, std::vector{graph.outputs[0].index});
}

TEST(Graph, ConcatenatesInPlaceAndReusesMemory) {
  Experiment experiment = small_dlrm();
  experiment.model.top = {64, 64, 64, 64, 1};
  const Graph graph = traced(experiment);
  const BufferPlan plan = plan_buffers(graph, cut_at_exchanges(graph), Precision::fp32, false);
  std::set<std::int64_t> lookup_offsets;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (graph.nodes[i].is_lookup()) lookup_offsets.insert(plan.nodes[i].value.offset);
  }
  EXPECT_EQ(lookup_offsets.size(), 1U);
  EXPECT_LT(plan.spaces[sample_space].arena, 4 * 64 * 4);
}

TEST(Graph, AnErrorNamesTheNodeAndTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"y: op=sum in=x,u", "sum needs inputs of one width, but 'x' has 3 and 'u' has 8"},
      {"y: op=concat in=x,z", "`in` names 'z', which is no node above it"},
      {"y: op=linear in=x", "it needs the key `width`, as in {op: linear, in: x, width: 4"},
      {"y: op=linear in=x width=two", "`width` needs a whole number, not 'two'"},
      {"y: op=linear in=x width=-4", "linear would be -4 wide"},
      {"y: op=relu in=x rate=1", "unknown key `rate`"},
      {"y: op=argmax in=x", "unknown op 'argmax'"},
      {"y: op=lookup table=item", "2 columns of ids fit it"},
      {"y: op=lookup table=user in=x", "lookup needs ids, but 'x' gives a vector"},
      {"y: op=slice in=x from=2 width=2", "'x' is 3 wide"},
      {"y: op=concat in=x,u", "the model must end in one logit, but 'y' gives 11 values"}};
  for (const auto& [line, cause] : cases) {
    const Experiment experiment = custom({"x: op=dense", "u: op=lookup table=user", line});
    const std::string message = error_of([&] { traced(experiment); });
    EXPECT_TRUE(message.starts_with("job.yaml:3: node 'y': " + cause)) << message;
  }
}

/// Grows a graph by random operations on random earlier nodes, so that values have several
/// consumers and lie in several concatenations.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed) : random_(seed) {
    add("op=dense", 3);
    for (const char* column : {"user", "flag"})
      add(fmt::format("op=lookup table={0} in={0}", column), 8);
    for (int i = 0; i < 12; ++i) grow();
    std::string leaves;
    for (std::size_t node = 0; node < widths_.size(); ++node) {
      if (!used_.contains(node)) leaves += fmt::format("n{},", node);
    }
    add("op=concat in=" + leaves, 0);
    add(fmt::format("op=linear in=n{} width=1", widths_.size() - 1), 1);
  }

  std::vector<std::string> lines{"user: op=ids column=user", "flag: op=ids column=flag"};

 private:
  void add(const std::string& keys, int width) {
    lines.push_back(fmt::format("n{}: {}", widths_.size(), keys));
    widths_.push_back(width);
  }

  std::size_t pick(int width = 0) {
    for (;;) {
      const std::size_t node = random_() % widths_.size();
      if (width == 0 || widths_[node] == width) return node;
    }
  }

  void grow() {
    const std::size_t a = pick();
    const int width = widths_[a];
    const int kind = random_() % 14;
    const std::size_t b = kind < 7 ? pick(kind < 2 ? 0 : width) : a;
    used_.insert({a, b});
    const std::string both = fmt::format(" in=n{},n{}", a, b);
    const std::string one = fmt::format(" in=n{}", a);
    switch (kind) {
      case 0:
        return add("op=concat" + both, width + widths_[b]);
      case 1:
        return add(fmt::format("op=concat{},n{}", both, a), 2 * width + widths_[b]);
      case 2:
        return add("op=sum" + both, width);
      case 3:
        return add("op=product" + both, width);
      case 4:
        return add("op=cross rank=2" + both, width);
      case 5:
        return add(fmt::format("op=dot{},n{}", both, a), 3);
      case 6:
        return add("op=fm" + both, 1);
      case 7:
        return add("op=linear width=8 activation=relu" + one, 8);
      case 8:
        return add("op=linear width=3 activation=tanh" + one, 3);
      case 9:
        return add(width < 8 ? "op=sigmoid" + one : "op=layer_norm" + one, width);
      case 10:
        return add("op=dropout rate=0.25" + one, width);
      case 11:
        return add(fmt::format("op=slice from={} width={}{}", width / 2, width - width / 2, one),
                   width - width / 2);
      case 12:
        return add(fmt::format("op=lookup table=user in=flag weights=n{}", a), 8);
      default:
        return add("op=relu" + one, width);
    }
  }

  std::mt19937_64 random_;
  std::vector<int> widths_;
  std::set<std::size_t> used_;
};

TEST(Graph, RandomGraphsHaveTheReferencesGradients) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const RandomGraph graph(seed);
    SCOPED_TRACE(::testing::PrintToString(graph.lines));
    Experiment experiment = custom(graph.lines);
    // Small values, since products of products would overflow.
    experiment.tables[2].rows = 50;
    for (DenseColumn& column : experiment.schema.dense)
      column = {column.name, DenseTransform::standard, 0, 4};
    experiment.optimizers = {{OptimizerType::sgd, 1}, {OptimizerType::sgd, 1}};
    experiment.shard_all(seed % 2 ? Sharding::row_wise : Sharding::table_wise);
    experiment.batch = 5;
    experiment.steps = 1;
    expect_matches_reference(experiment);
  }
}

}  // namespace
}  // namespace sparsedist::testing
