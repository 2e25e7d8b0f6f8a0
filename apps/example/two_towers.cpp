// Usage: mpirun -n 3 two_towers [KEY=VALUE]...
//
// Traces a model, steps a pipeline, and collects what each rank returns. Each argument overrides a
// key of job.yaml.

#include <cstdint>
#include <iostream>
#include <sparsedist/sparsedist.hpp>
#include <string>
#include <vector>

namespace sd = sparsedist;

namespace {

sd::Value tower(const std::string& name, const std::vector<sd::Value>& inputs) {
  const sd::Value hidden = linear(name + ".hidden", concat(inputs), 32, sd::Activation::relu);
  return linear(name + ".out", hidden, 16);
}

/// One tower describes the user and one the item; a last layer judges the match.
sd::Value two_towers(sd::Tracer& tracer) {
  const auto ids = [&](const char* table) { return feature_ids(tracer, {table, table}); };
  const sd::Value places = position_weights(tracer, "places", 3);
  const sd::Value tags = lookup("tags", ids("tags"), {.weights = places});
  const sd::Value user = tower("user", {lookup("user", ids("user")), dense_columns(tracer)});
  const sd::Value item = tower("item", {lookup("item", ids("item")), tags});
  return linear("logit", sd::concat({user, item, sd::product({user, item})}), 1);
}

struct RankResult {
  std::int64_t samples = 0;
  double last_loss = 0;
  sd::Metrics metrics;
};

RankResult train(sd::World& world, const std::vector<std::string>& settings) {
  RankResult result;
  const auto on_step = [&](const sd::StepReport& report) {
    result.samples += report.local_samples;
    result.last_loss = report.local_loss;
    if (world.rank() == 0 && report.step % 100 == 0) {
      std::cout << "step " << report.step << ": loss " << report.loss << '\n';
    }
  };
  sd::Pipeline pipeline(
      world, {.job = EXAMPLE_JOB, .settings = settings, .model = two_towers, .on_step = on_step});
  while (pipeline.step()) continue;
  result.metrics = pipeline.evaluate();
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  sd::launch([&](sd::World& world) {
    const auto results = run_on_ranks(world, [&] { return train(world, {argv + 1, argv + argc}); });
    for (std::size_t rank = 0; rank < results.size(); ++rank) {  // empty but on rank 0
      std::cout << "rank " << rank << " trained on " << results[rank].samples
                << " samples; its last loss was " << results[rank].last_loss << '\n';
    }
    if (world.rank() == 0) std::cout << "AUC " << results[0].metrics.auc << '\n';
  });
}
