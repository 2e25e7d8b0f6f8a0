#include "io/data/convert/cache.hpp"

#include <algorithm>
#include <map>

#include "io/data/convert/conversion.hpp"
#include "io/data/packed/packed_file.hpp"
#include "io/data/read/source.hpp"
#include "io/data/scramble.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

/// Raise it whenever the same input and job would convert to other samples.
constexpr int conversion_version = 4;

class CacheKey {
 public:
  template <class... Values>
  void add(const Values&... values) {
    (add_text(fmt::format("{}", values)), ...);
  }
  void add_list(const std::vector<std::string>& texts) {
    add(texts.size());
    for (const std::string& text : texts) add(text);
  }
  std::uint64_t value() const { return hash_; }

 private:
  void add_text(std::string_view text) {
    hash_ = scramble(hash_, text.size());
    for (const unsigned char c : text) hash_ = scramble(hash_, c);
  }

  std::uint64_t hash_ = 0;
};

void add_joins(CacheKey& key, const DataSpec& spec) {
  for (const JoinSpec& join : spec.joins) {
    key.add(name_of(join.format), join.encoding, join.quoting ? name_of(*join.quoting) : "",
            join.decimal ? name_of(*join.decimal) : "");
    key.add_list(join.on);
    for (const Input& input : find_side_inputs(spec, join)) {
      key.add(input.stamp, input.skip_rows, input.delimiter.value_or("\n"), input.likely_delimiter);
      key.add_list(input.columns);
    }
  }
}

std::string cache_name(const Input& input, const Recipe& recipe) {
  const DataSpec& spec = recipe.spec;
  const bool is_synthetic = spec.format == DataFormat::synthetic;
  CacheKey key;
  key.add(conversion_version, name_of(spec.format), input.stamp, input.skip_rows,
          input.delimiter.value_or("\n"), recipe.labelled, spec.label.column,
          label_rule(spec.label), spec.has_label, recipe.time, spec.weight, spec.synthetic.samples,
          spec.synthetic.zipf, spec.dense.size());
  key.add_list(input.columns);
  key.add(spec.encoding, spec.normalize, spec.quoting ? name_of(*spec.quoting) : "",
          spec.decimal ? name_of(*spec.decimal) : "", spec.missing.size());
  for (const auto& [column, spellings] : spec.missing) {
    key.add(column);
    key.add_list(spellings);
  }
  key.add_list(spec.label.negative);
  key.add_list(recipe.copy);
  key.add_list(recipe.spelled);
  if (recipe.reads_events) key.add(spec.user, spec.item, spec.may_lack_times);
  key.add(recipe.targets().size());
  for (const auto& [task, rule] : recipe.targets()) {
    key.add(rule.column, name_of(task.type), task.loss == RegressionLoss::poisson,
            label_rule(rule));
    key.add_list(rule.negative);
    if (spec.format == DataFormat::hdf5) key.add(task.name);
    if (is_synthetic || recipe.checks_classes) key.add_list(task.classes);
  }
  for (const DenseColumn& column : spec.dense)
    key.add(column.name, column.element, column.transform == DenseTransform::quantile);
  for (const FeatureSpec& feature : spec.features) {
    key.add(feature.table, feature.column, name_of(feature.ids), feature.split,
            feature.is_weighted);
    key.add_list(feature.ignore);
    if (recipe.reads_events) key.add(feature.is_history(), feature.skips_bad_ids);
    // Other tables can be resized without converting again.
    if (is_synthetic || feature.ids == IdKind::index) key.add(feature.rows, feature.ids_per_sample);
  }
  if (needs_joins(input, recipe)) add_joins(key, spec);
  const std::string name = std::filesystem::path(input.path).filename();
  return fmt::format("{:.48}-{:016x}.pack", name, key.value());
}

/// A missing or damaged file is converted anew. Past a second's worth of checking, damage is left
/// for the loader to find.
std::optional<Report> cached_report(const std::string& path, std::int64_t& bytes_to_check) try {
  const PackedFile file(path);
  if (file.bytes() <= bytes_to_check) {
    bytes_to_check -= file.bytes();
    if (!file.is_intact()) return std::nullopt;
  }
  return file.index().report;
} catch (const InputError&) {
  return std::nullopt;
}

struct Task {
  auto members() { return std::tie(prepared, can_seek); }
  bool is_cached() const { return prepared.origin == Prepared::Origin::cached; }

  Prepared prepared;
  bool can_seek = true;
};

std::vector<Task> plan_tasks(Crew& crew, const std::vector<Order>& orders,
                             const std::filesystem::path& folder) {
  std::int64_t bytes_to_check = std::int64_t{1} << 30;
  remove_dead_drafts(folder);
  std::vector<Task> tasks;
  for (const auto& [input, recipe] : orders) {
    Task& task = tasks.emplace_back(Task{{input.path, folder / cache_name(input, *recipe)}});
    if (auto report = cached_report(task.prepared.path, bytes_to_check)) {
      task.prepared.origin = Prepared::Origin::cached;
      task.prepared.report = std::move(*report);
    }
    crew.report_progress();
  }
  return tasks;
}

/// For each recipe that has inputs to convert.
std::map<const Recipe*, Joins> prepare_joins(Crew& crew, const std::vector<Order>& orders,
                                             const std::vector<Task>& tasks,
                                             const std::filesystem::path& folder) {
  std::map<const Recipe*, Joins> joins;
  for (const Order& order : orders) {
    if (joins.contains(order.recipe)) continue;
    std::vector<Input> inputs;
    for (std::size_t i = 0; i < orders.size(); ++i) {
      if (orders[i].recipe == order.recipe && !tasks[i].is_cached())
        inputs.push_back(orders[i].input);
    }
    joins.try_emplace(order.recipe, crew, *order.recipe, inputs, folder);
  }
  return joins;
}

/// Gives small and compressed inputs, where there are several, to single ranks, since sharing
/// would repeat their decompression. Returns each task's rank, or -1 for the whole crew.
std::vector<int> assign_tasks(const std::vector<Task>& tasks, const std::vector<Order>& orders,
                              int ranks) {
  constexpr std::int64_t small_bytes = 1 << 20;
  const auto bytes = [&](std::size_t i) { return orders[i].input.bytes; };
  std::vector<std::size_t> whole;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].is_cached()) continue;
    if (!tasks[i].can_seek || bytes(i) < small_bytes) whole.push_back(i);
  }
  std::vector<int> owners(tasks.size(), -1);
  if (whole.size() < 2) return owners;
  std::ranges::stable_sort(whole, std::greater(), bytes);
  std::vector<std::int64_t> loads(ranks);
  for (const std::size_t i : whole) {
    owners[i] = std::ranges::min_element(loads) - loads.begin();
    loads[owners[i]] += bytes(i) + 1;
  }
  return owners;
}

}  // namespace

std::vector<Prepared> prepare_inputs(Crew& crew, const std::vector<Order>& orders,
                                     const std::filesystem::path& folder) {
  std::vector<Task> tasks = crew.from_leader([&] { return plan_tasks(crew, orders, folder); });
  const auto joins = prepare_joins(crew, orders, tasks, folder);
  // Opening them all first also lets a wrong header stop the job at once.
  tasks = crew.from_leader([&] {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (tasks[i].is_cached()) continue;
      tasks[i].can_seek = joins.at(orders[i].recipe).open(orders[i].input)->can_seek();
      crew.report_progress();
    }
    return tasks;
  });
  const std::vector<int> owners = assign_tasks(tasks, orders, crew.size());

  const auto perform = [&](Crew& team, std::size_t i) {
    const Prepared& planned = tasks[i].prepared;
    if (tasks[i].is_cached()) return planned.report;
    return convert_inputs(team, {&orders[i].input, 1}, joins.at(orders[i].recipe), planned.path);
  };
  std::map<std::size_t, Report> own_reports;
  crew.split_up([&, rank = crew.rank()](Crew& alone) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (owners[i] == rank) own_reports[i] = perform(alone, i);
    }
  });
  const auto reports = crew.exchange(own_reports);

  std::vector<Prepared> prepared;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tasks[i].prepared.report = owners[i] < 0 ? perform(crew, i) : reports[owners[i]].at(i);
    prepared.push_back(std::move(tasks[i].prepared));
  }
  refresh_folders_above(folder / "");
  return prepared;
}

}  // namespace sparsedist
