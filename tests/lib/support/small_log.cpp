#include "tests/lib/support/small_log.hpp"

#include <bit>
#include <cmath>
#include <random>

namespace sparsedist::testing {
namespace {

namespace at = log_columns;

constexpr int log_items = 13, log_length = 6;

std::uint64_t id_of_item(std::uint64_t item) { return 100 + item; }

std::vector<std::uint64_t> kinds_of_item(std::uint64_t item) {
  std::vector<std::uint64_t> kinds{item % 4, item % 5};
  kinds.resize(item % 3);
  return kinds;
}

Catalogue small_catalogue() {
  Catalogue catalogue{.bags = std::vector<Catalogue::Column>(at::count)};
  const auto add = [&](int column, const std::vector<std::uint64_t>& ids) {
    auto& [offsets, all] = catalogue.bags[column];
    if (offsets.empty()) offsets.push_back(0);
    all.insert(all.end(), ids.begin(), ids.end());
    offsets.push_back(std::ssize(all));
  };
  for (int item = 0; item < log_items; ++item) {
    catalogue.names.push_back(std::to_string(item));
    catalogue.counts.push_back(40 / (1 + item));
    catalogue.dense.insert(catalogue.dense.end(), {NAN, item * 0.25 - 1});
    add(at::item, {id_of_item(item)});
    add(at::kind, kinds_of_item(item));
  }
  return catalogue;
}

Sample draw_sample_of_log(std::mt19937_64& random, bool every_place, int events) {
  Sample sample{static_cast<float>(random() % 2),
                every_place ? 1 : 1 + random() % 3 * 0.5F,
                {random() % 9 * 0.3 - 1, 0}};
  auto& bags = sample.bags;
  bags.resize(at::count);
  bags[at::user] = {random() % 7};
  double time = 1.7e9;
  for (int event = 0; event < events; ++event) {
    const std::uint64_t item = random() % log_items;
    bags[at::seen].push_back(id_of_item(item));
    bags[at::seen_counts].push_back(1);
    bags[at::times].push_back(
        std::bit_cast<std::uint64_t>(time += random() % 4 * (random() % 5000)));
    std::ranges::copy(kinds_of_item(item), std::back_inserter(bags[at::kinds]));
    bags[at::kind_counts].push_back(kinds_of_item(item).size());
    if (every_place && event > 0) bags[at::targets].push_back(item);
  }
  const std::uint64_t own = random() % log_items;
  bags[at::item] = {id_of_item(own)};
  bags[at::kind] = kinds_of_item(own);
  if (!every_place || events > 0) bags[at::targets].push_back(own);
  return sample;
}

}  // namespace

Experiment small_log(ModelType type) {
  const bool is_retrieval = retrieves(type);
  Experiment experiment;
  experiment.schema = {{{"age"}, {.name = "price", .is_of_item = is_retrieval}},
                       {{.table = "user", .column = "user", .is_user_id = is_retrieval},
                        {"item", "item", -1, is_retrieval},
                        {.table = "item",
                         .column = "seen",
                         .history = {"item", log_length, at::seen_counts, at::times}},
                        {"kind", "kind", -1, is_retrieval},
                        {.table = "kind",
                         .column = "kinds",
                         .history = {"kind", log_length, at::kind_counts, at::times}}}};
  experiment.tables = {{"user", 7, 8}, {"item", 17, 8}, {"kind", 5, is_retrieval ? 4 : 8}};
  experiment.model = {.type = type, .top = {7, 1}, .attention = {5, 3}, .heads = 2};
  experiment.optimizers = {{OptimizerType::sgd, 0.05}, {OptimizerType::sgd, 0.05}};
  experiment.batch = 6;  // the last has one sample
  experiment.steps = 5;
  if (is_retrieval) {
    experiment.schema.tasks = {{.name = "item", .type = TaskType::retrieval}};
    experiment.schema.tasks[0].retrieval = {.draws = 7,
                                            .temperature = 0.5,
                                            .every_place = reads_sequences(type),
                                            .targets = at::targets,
                                            .seen = at::excluded,
                                            .relevant = at::relevant};
    experiment.schema.catalogue = std::make_shared<Catalogue>(small_catalogue());
  }
  std::mt19937_64 random(experiment.seed);
  for (int row = 0; row < 19; ++row) {
    const int events =
        row == 2 || row == 3 ? 0 : 1 + random() % log_length;  // none on one of 3 ranks
    experiment.samples.push_back(draw_sample_of_log(random, reads_sequences(type), events));
  }
  return experiment;
}

}  // namespace sparsedist::testing
