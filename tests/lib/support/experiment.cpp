#include "tests/lib/support/experiment.hpp"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "lib/kernels/runtime.hpp"
#include "lib/models/models.hpp"
#include "lib/planner/planner.hpp"
#include "mpi/collectives.hpp"
#include "tests/lib/support/reference.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

struct Machinery : ::testing::Environment {
  std::unique_ptr<KernelRuntime> runtime;
  std::unique_ptr<Transport> transport;

  void SetUp() override {
    runtime = std::make_unique<KernelRuntime>(test_world().placement().threads);
    transport = make_transport(test_world());
  }
  void TearDown() override {
    transport.reset();
    runtime.reset();
  }
};

// NOLINTNEXTLINE(cert-err58-cpp): GoogleTest's own way to register one
auto* const machinery = static_cast<Machinery*>(::testing::AddGlobalTestEnvironment(new Machinery));

template <class T>
void fill_from(PinnedBuffer<T>& buffer, const std::vector<T>& values) {
  buffer.reset(std::ssize(values));
  std::copy(values.begin(), values.end(), buffer.data());
}

template <class T>
void place_part(std::vector<double>& whole, std::int64_t columns, StateType type,
                const StateArray::Part& part) {
  const std::int64_t stride = part.columns + (part.backing ? 0 : part.padding);
  std::vector<T> values(part.rows * stride);
  if (part.backing) {
    part.backing->read(part.runs(type, part.first_row, part.rows), values.data());
  } else {
    copy_bytes({}, values.data(), part.data, values.size() * sizeof(T));
  }
  test_world().wait([] { return is_idle({}); });
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (i % stride >= part.columns) continue;
    whole[(part.first_row + i / stride) * columns + part.first_column + i % stride] = values[i];
  }
}

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) squares += (a[i] - b[i]) * (a[i] - b[i]);
  return std::sqrt(squares);
}

}  // namespace

std::pair<std::int64_t, std::int64_t> Experiment::rows_of(std::int64_t step) const {
  const std::int64_t first = step % ((std::ssize(samples) + batch - 1) / batch) * batch;
  return {first, std::min(batch, std::ssize(samples) - first)};
}

void Experiment::shard_all(Sharding sharding) {
  for (TableSpec& table : tables) table.sharding = sharding;
}

void Experiment::draw_samples(int count, int longest_bag) {
  std::mt19937_64 random(seed);
  samples.assign(count, {});
  for (Sample& sample : samples) {
    sample.label = random() % 2;
    for (std::size_t c = 0; c < schema.dense.size(); ++c) {
      sample.dense.push_back(random() % 9 == 0 ? NAN
                                               : static_cast<int>(random() % 600) / 100.0 - 3);
    }
    for (std::size_t f = 0; f < schema.features.size(); ++f) {
      auto& bag = sample.bags.emplace_back(random() % (longest_bag + 1));
      for (std::uint64_t& id : bag) id = random() % 3 == 0 ? random() : random() % 6;
    }
  }
}

Experiment small_dlrm(int dim) {
  Experiment experiment;
  experiment.schema = {{{"a"}, {"b", DenseTransform::log}, {"c", DenseTransform::standard, 0.5, 2}},
                       {{"user", "user"}, {"item", "seen"}, {"item", "shown"}, {"flag", "flag"}}};
  experiment.tables = {{"user", 23, dim}, {"item", 11, dim, Pooling::mean}, {"flag", 2, dim}};
  experiment.model = {.bottom = {6, dim}, .top = {7, 1}, .cross = {2, 3}};
  experiment.draw_samples(29);
  return experiment;
}

std::vector<NodeSpec> custom_graph(const std::vector<std::string>& lines) {
  std::vector<NodeSpec> graph;
  for (const std::string& line : lines) {
    NodeSpec& node = graph.emplace_back();
    node.place = "job.yaml:" + std::to_string(graph.size());
    std::istringstream words(line);
    std::getline(words, node.name, ':');
    for (std::string word; words >> word;) {
      std::istringstream items(word.substr(word.find('=') + 1));
      auto& values = node.keys[word.substr(0, word.find('='))];
      for (std::string item; std::getline(items, item, ',');) values.push_back(item);
    }
  }
  return graph;
}

bool SampleSource::try_take(Batch& batch) {
  const auto [first, count] = experiment_.rows_of(next_++);
  const World& world = test_world();
  const std::int64_t begin = first + share_begin(count, world.rank(), world.size());
  const std::int64_t end = first + share_begin(count, world.rank() + 1, world.size());

  std::vector<std::int64_t> rows;
  std::vector<float> labels;
  std::vector<float> weights;
  std::vector<double> dense;
  for (std::int64_t row = begin; row < end; ++row) {
    const Sample& sample = experiment_.samples[row];
    rows.push_back(row);
    labels.push_back(sample.label);
    weights.push_back(sample.weight);
    dense.insert(dense.end(), sample.dense.begin(), sample.dense.end());
  }
  std::vector<std::int64_t> offsets{0};
  std::vector<std::uint64_t> ids;
  for (std::size_t feature = 0; feature < experiment_.samples[0].bags.size(); ++feature) {
    for (const std::int64_t row : rows) {
      const auto& bag = experiment_.samples[row].bags[feature];
      ids.insert(ids.end(), bag.begin(), bag.end());
      offsets.push_back(std::ssize(ids));
    }
  }
  batch.samples = end - begin;
  fill_from(batch.rows, rows);
  fill_from(batch.labels, labels);
  fill_from(batch.weights, weights);
  fill_from(batch.dense, dense);
  fill_from(batch.offsets, offsets);
  fill_from(batch.ids, ids);
  return true;
}

Transport& test_transport() { return *machinery->transport; }

std::unique_ptr<Model> build_model(const Experiment& experiment, Transport& transport) {
  Graph graph = trace_model(experiment.model, experiment.schema, experiment.tables);
  ShardingPlan plan =
      experiment.plan
          ? *experiment.plan
          : plan_sharding({graph, {experiment.batch, experiment.precision, experiment.optimizers}},
                          Cluster::uniform(test_world().size()));
  return std::make_unique<Model>(test_world(), transport, std::move(graph), std::move(plan),
                                 ModelOptions{experiment.seed, experiment.precision,
                                              experiment.optimizers, true, ::testing::TempDir()});
}

Snapshot snapshot(Model& model) {
  Snapshot arrays;
  for (const StateArray& array : model.state()) {
    const std::int64_t columns = array.shape.size() == 2 ? array.shape[1] : 1;
    std::vector<double>& whole = arrays[array.path];
    whole.resize(array.shape[0] * columns);
    for (const StateArray::Part& part : array.parts) {
      if (part.is_copy) continue;
      constexpr std::array by_type{place_part<float>,         place_part<std::int32_t>,
                                   place_part<std::int64_t>,  place_part<std::uint8_t>,
                                   place_part<std::uint32_t>, place_part<std::uint64_t>,
                                   place_part<Bf16>};
      by_type.at(static_cast<std::size_t>(array.type))(whole, columns, array.type, part);
    }
  }
  return all_reduce(test_world(), std::move(arrays), [](Snapshot& into, const Snapshot& other) {
    for (auto& [path, values] : into) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += other.at(path)[i];
    }
  });
}

Outcome train(const Experiment& experiment,
              const std::function<void(Pipeline&, Model&)>& between_steps) {
  const auto model = build_model(experiment);
  Outcome outcome{.before = snapshot(*model)};
  SampleSource source(experiment);
  PipelineOptions options = experiment.pipeline;
  options.on_step = [&](const StepReport& report) {
    outcome.losses.push_back(report.loss);
    if (experiment.pipeline.on_step) experiment.pipeline.on_step(report);
  };
  Pipeline pipeline(*model, source, options);
  while (pipeline.step()) {
    if (between_steps) between_steps(pipeline, *model);
  }
  EXPECT_EQ(source.taken(), experiment.steps);
  EXPECT_EQ(model->steps(), experiment.steps);
  outcome.after = snapshot(*model);
  return outcome;
}

void expect_close(const Outcome& actual, const Outcome& expected, double loss_tolerance,
                  double change_tolerance) {
  ASSERT_EQ(actual.losses.size(), expected.losses.size());
  for (std::size_t step = 0; step < actual.losses.size(); ++step) {
    EXPECT_NEAR(actual.losses[step], expected.losses[step], loss_tolerance) << "step " << step;
  }
  ASSERT_EQ(actual.after.size(), expected.after.size());
  for (const auto& [path, wanted] : expected.after) {
    // The floor allows for a float's own rounding, in an array that hardly moved.
    const double floor = 2e-7 * distance(wanted, std::vector<double>(wanted.size())) + 1e-12;
    EXPECT_LE(distance(actual.after.at(path), wanted),
              change_tolerance * distance(wanted, expected.before.at(path)) + floor)
        << path;
  }
}

void expect_same_bits(const Outcome& actual, const Outcome& expected) {
  EXPECT_EQ(actual.losses, expected.losses);
  for (const auto& [path, wanted] : expected.after)
    EXPECT_TRUE(actual.after.at(path) == wanted) << path;
}

void expect_matches_reference(const Experiment& experiment) {
  const Outcome actual = train(experiment);
  if (test_world().is_root()) expect_close(actual, Reference(experiment, actual.before).train());
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace sparsedist::testing
