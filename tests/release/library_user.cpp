// Usage: library_user SCENARIO [KEY=VALUE]...
//
// A user's program, which sees only the public headers. tests/e2e/library.py judges what it prints
// and saves. It trains job.yaml of the current folder.

#include <iomanip>
#include <iostream>
#include <map>
#include <sparsedist/sparsedist.hpp>
#include <stdexcept>
#include <tuple>

namespace {

using namespace sparsedist;
using Overrides = std::vector<std::string>;

Value dlrm(Tracer& tracer) {
  const auto layer = [](const std::string& name, const Value& x) {
    return dropout(name + ".dropout", linear(name, x, 8, Activation::relu), 0.25);
  };
  std::vector<Value> fields = lookup_features(tracer);
  fields.insert(fields.begin(),
                linear("bottom.1", layer("bottom.0", dense_columns(tracer)), 4, Activation::relu));
  return linear("top.1", layer("top.0", concat({fields[0], dot_interaction(fields)})), 1);
}

/// With `dlrm`, every operation. tests/e2e/library.py has the same graph as YAML.
Value everything(Tracer& tracer) {
  const Value users = feature_ids(tracer, tracer.features().at(0));
  const Value tags = truncate(feature_ids(tracer, {"tags", "tags"}), 2);
  const Value price = dense_column(tracer, tracer.dense_names().at(0));
  const Value a = lookup("user", fold(cross_ids(users, tags), 7), {.pooling = Pooling::mean});
  const Value b = lookup("tags", tags, {position_weights(tracer, "places", 2), Pooling::sum});
  const Value c = lookup("user", bucketize(price, {-0.3F, 0.1F}));
  linear("unused", c, 3);
  const Value d = layer_norm("norm", cross("cross", a, sum({b, c}), 2));
  const Value e = product({activation(d, Activation::tanh), activation(b, Activation::sigmoid)});
  const Value f = slice(activation(e, Activation::none), 1, e.width() - 1);
  Value logit = linear("logit", concat({f, fm_interaction({a, b, c})}), 1);
  activation(logit, Activation::relu);
  return logit;
}

/// Its layers are named after the tasks. tests/e2e/library.py has the same graph as YAML.
Value heads(Tracer& tracer) {
  const Value ramps = op("ramps", tracer, {{"bins", 3}});
  const Value band = op("bucketize", {dense_columns(tracer)}, {{"boundaries", {-0.3, 0.1}}});
  const Value gates = linear("gates", slice(ramps, 0, ramps.width()), 2);
  const Value users = lookup("user", feature_ids(tracer, {"user", "user"}));
  const Value mixed = op("mix", {users, lookup("tags", band)}, {{"gates", gates}});
  const Value shared = op("batch_norm", {mixed}, {{"name", "norm"}});
  std::vector<Value> outputs;
  for (const TaskInfo& task : tracer.tasks())
    outputs.push_back(linear(task.name, shared, task.width));
  return concat(outputs);
}

void measure_tasks(World& world, const Overrides& settings) {
  struct Plain {
    Metrics metrics;
  };
  Pipeline pipeline(world, {"job.yaml", settings, heads});
  while (pipeline.step()) continue;
  const auto ranks = run_on_ranks(world, [&] { return Plain{pipeline.evaluate()}; });
  if (ranks.empty()) return;
  const Metrics& last = ranks.back().metrics;
  for (const double value : {last.loss, last.auc, last.tasks["prediction"].accuracy,
                             last.tasks["who"].logloss, last.tasks["cost"].rmse}) {
    std::cout << "metric " << value << '\n';
  }
}

/// The built-in `sasrec`, with one block and no dropout.
Value next_item(Tracer& tracer) {
  std::optional<Value> events, item;
  for (const Feature& feature : tracer.features()) {
    const Value ids = feature_ids(tracer, feature);
    if (feature.is_history) events = lookup(feature.table, op("tokens", {ids}));
    if (feature.is_of_item) item = lookup(feature.table, ids);
  }
  const Value x = op("positions", {events.value()}, {{"name", "positions"}, {"scale", 4}});
  const Value queries = op("sasrec_block", {x}, {{"name", "blocks.0"}});
  return op("match", {op("unit", {queries}), op("unit", {item.value()})});
}

void measure_ranking(World& world, const Overrides& settings) {
  Pipeline pipeline(world, {"job.yaml", settings, next_item});
  while (pipeline.step()) continue;
  const Metrics metrics = pipeline.evaluate();
  pipeline.save("saved/model.h5");
  if (world.rank() > 0) return;
  for (const double value : {metrics.ranking.at(3).ndcg, metrics.popular.at(3).hit})
    std::cout << "metric " << value << '\n';
}

void train(World& world, const Overrides& settings, const ModelFunction& model) {
  std::int64_t samples = 0;
  const auto on_step = [&](const StepReport& report) {
    samples += report.local_samples;
    if (world.rank() == 0) std::cout << "loss " << report.loss << '\n';
  };
  Pipeline pipeline(world, {"job.yaml", settings, model, on_step});
  for (int step = 0; pipeline.step(); ++step) {
    if (step == 1) run_on_ranks(world, [] {});  // with batches in flight
    if (step == 3) pipeline.evaluate();
    if (step == 4) pipeline.save("half/model.h5");
  }
  const Metrics metrics = pipeline.evaluate();
  pipeline.save("saved/model.h5");
  pipeline.write_results("saved/results.h5");
  if (world.rank() == 0) std::cout << "logloss " << metrics.logloss << '\n';
  for (const auto count : run_on_ranks(world, [&] { return samples; })) {
    std::cout << "samples " << count << '\n';
  }
}

void print_refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::runtime_error& error) {
    std::cout << std::string("caught ") + error.what() + '\n' << std::flush;
  }
}

struct Greeting {
  std::string word;
  std::vector<double> numbers;

  auto members() { return std::tie(word, numbers); }
};

void gather(World& world) {
  const int rank = world.rank();
  const auto greet = [&] { return Greeting{std::string(rank + 1, 'a'), {0.5, 1.0 * rank}}; };
  for (const Greeting& greeting : run_on_ranks(world, greet)) {
    std::cout << "greeting " << greeting.word << ' ' << greeting.numbers.at(1) << std::endl;
  }
  print_refusal([&] {
    run_on_ranks(world, [&] {
      if (rank > 0) throw std::invalid_argument("from " + std::to_string(rank));
    });
  });
}

void make_mistakes(World& world) {
  const auto refuse = [&](const ModelFunction& model, const Overrides& settings = {}) {
    print_refusal([&] { Pipeline(world, {"job.yaml", settings, model}).evaluate(); });
  };
  std::optional<Value> kept;
  refuse([&](Tracer& tracer) { return linear("wide", *(kept = dense_columns(tracer)), 2); });
  refuse([&](Tracer& tracer) { return concat({dense_columns(tracer), *kept}); });
  refuse([](Tracer& tracer) { return linear("a", linear("a", dense_columns(tracer), 2), 1); });
  refuse([](Tracer& tracer) { return linear("a", feature_ids(tracer, {"user", "user"}), 1); });
  refuse([](Tracer&) { return sum({}); });
  refuse(dlrm, {"train.bach=1"});
  refuse(dlrm, {"data.holdout=0"});
  Pipeline first(world, {.job = "job.yaml", .on_step = [&](auto&) { first.evaluate(); }});
  print_refusal([&] { first.step(), first.flush(); });
  refuse(dlrm);
  print_refusal([] { launch([](World&) {}); });
}

void fail_alone(World& world) {
  Pipeline pipeline(world, {"job.yaml"});
  for (int step = 0; pipeline.step(); ++step) {
    if (step == 2 && world.rank() == 1) throw std::runtime_error("the user's own");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Overrides settings(argv + 2, argv + argc);
  const std::map<std::string, std::function<void(World&)>> scenarios = {
      {"dlrm", [&](World& world) { train(world, settings, dlrm); }},
      {"everything", [&](World& world) { train(world, settings, everything); }},
      {"job", [&](World& world) { train(world, settings, {}); }},
      {"tasks", [&](World& world) { measure_tasks(world, settings); }},
      {"ranking", [&](World& world) { measure_ranking(world, settings); }},
      {"in_turn",
       [&](World& world) {
         train(world, {}, everything);
         train(world, settings, dlrm);
       }},
      {"gather", gather},
      {"mistakes", make_mistakes},
      {"fail", fail_alone}};
  std::cout << std::setprecision(17);
  launch(scenarios.at(argv[1]));
}
