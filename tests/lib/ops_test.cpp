// Every op in the list is checked here, by its example, with no code of its own.

#include <gtest/gtest.h>

#include <random>
#include <regex>

#include "lib/models/models.hpp"
#include "lib/ops/node_keys.hpp"
#include "tests/lib/support/experiment.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

/// The op's example between learned inputs and a logit. One step of SGD at rate 1 subtracts the
/// gradient.
Experiment around(const OpDef& op) {
  std::string keys = std::regex_replace(std::string(op.example), std::regex(R"(, (\w+:))"), "\t$1");
  keys = std::regex_replace(keys, std::regex(R"([ \[\]])"), "");
  std::ranges::replace(keys, ':', '=');
  std::vector<std::string> lines{"all: op=dense",
                                 "price: op=dense columns=price",
                                 "ids: op=ids column=seen",
                                 "x: op=linear in=all width=8",
                                 "y: op=lookup table=user in=ids",
                                 "pair: op=linear in=price width=2",
                                 "each: op=tokens in=ids",
                                 "steps: op=lookup table=user in=each",
                                 "marks: op=linear in=steps width=1",
                                 fmt::format("it: op={} {}", op.name, keys)};
  Experiment experiment = small_dlrm();
  experiment.schema.dense[0] = {.name = "price",
                                .transform = DenseTransform::quantile,
                                .knots = {-2, 0, 3},
                                .ranks = {0.1, 0.5, 0.9}};
  Tracer tracer(experiment.schema, experiment.tables);
  std::map<std::string, Value> nodes;
  for (const NodeSpec& node : custom_graph(lines))
    nodes.emplace(node.name, NodeKeys(tracer, node, nodes).trace());
  const bool makes_ids = nodes.at("it").node().kind == ValueKind::ids;
  lines.emplace_back(makes_ids ? "z: op=lookup table=item in=it" : "z: op=concat in=it");
  const bool has_tokens = nodes.at("it").space().kind == RowSpace::tokens;
  lines.insert(lines.end(), {has_tokens ? "w: op=pool in=z weights=marks" : "w: op=concat in=z",
                             "sums: op=pool in=steps weights=marks"});
  // With other consumers, the inputs' gradients must be added to.
  lines.insert(lines.end(),
               {"both: op=concat in=w,sums,price,pair", "out: op=linear in=both width=8",
                "rest: op=fm in=out,x,y", "logit: op=linear in=rest width=1"});
  experiment.model = {.type = ModelType::custom, .graph = custom_graph(lines)};
  experiment.optimizers = {{OptimizerType::sgd, 1}, {OptimizerType::sgd, 1}};
  experiment.steps = 1;
  return experiment;
}

/// The first step's loss, after one array has been given these values.
double loss_with(const Experiment& experiment, const std::string& path,
                 const std::vector<float>& values) {
  const auto model = build_model(experiment);
  const std::vector<StateArray> state = model->state();
  for (const StateArray::Part& part : std::ranges::find(state, path, &StateArray::path)->parts) {
    for (std::int64_t row = 0; row < part.rows; ++row) {
      copy_bytes({}, static_cast<float*>(part.data) + row * (part.columns + part.padding),
                 &values[(part.first_row + row) * part.columns], part.columns * sizeof(float));
    }
  }
  model->restored(0, 0);
  double loss = 0;
  SampleSource source(experiment);
  Pipeline pipeline(*model, source, {.on_step = [&](const StepReport& done) { loss = done.loss; }});
  while (pipeline.step()) continue;
  return loss;
}

/// These need another task.
bool is_for_retrieval(const OpDef& op) { return op.name == "match" || op.name == "popularity"; }

TEST(Ops, EachHasTheGradientOfFiniteDifferences) {
  if (test_world().size() > 1) GTEST_SKIP() << "an op's gradient does not depend on the ranks";
  constexpr double reach = 1e-3;
  std::mt19937_64 random(0);
  for (const OpDef* op : all_ops()) {
    if (is_for_retrieval(*op)) continue;  // see retrieval_test.cpp
    const Experiment experiment = around(*op);
    const Outcome outcome = train(experiment);
    for (const auto& [path, before] : outcome.before) {
      if (path.ends_with(".mean") || path.ends_with(".variance")) continue;  // not learned
      // Mostly along the gradient, so that the terms do not cancel.
      std::vector<float> ahead, behind;
      double expected = 0;
      for (std::size_t i = 0; i < before.size(); ++i) {
        const double slope = before[i] - outcome.after.at(path)[i];
        const double shift = std::copysign(reach, slope) * (random() % 4 ? 1 : -0.5);
        ahead.push_back(before[i] + shift);
        behind.push_back(before[i] - shift);
        expected += 2 * slope * shift;
      }
      EXPECT_NEAR(loss_with(experiment, path, ahead) - loss_with(experiment, path, behind),
                  expected, 0.01 * std::abs(expected) + 5e-7)
          << op->name << ", " << path;
    }
  }
}

TEST(Ops, EachRefusesAKeyThatIsNotItsOwn) {
  for (const OpDef* op : all_ops()) {
    if (is_for_retrieval(*op)) continue;
    Experiment experiment = around(*op);
    std::ranges::find(experiment.model.graph, "it", &NodeSpec::name)->keys["colour"] = {"red"};
    const std::string message =
        error_of([&] { trace_model(experiment.model, experiment.schema, experiment.tables); });
    EXPECT_TRUE(message.starts_with("job.yaml:10: node 'it': unknown key `colour`")) << message;
  }
}

}  // namespace
}  // namespace sparsedist::testing
