#include "io/data/data.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/data/classes.hpp"
#include "io/data/convert/cache.hpp"
#include "io/data/convert/conversion.hpp"
#include "io/data/convert/data_set_writer.hpp"
#include "io/data/data_file.hpp"
#include "io/data/events/event_samples.hpp"
#include "io/data/latest_rows.hpp"
#include "io/data/recipes.hpp"
#include "io/data/review.hpp"
#include "io/data/scramble.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/data/statistics.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

std::string fingerprint_of(std::span<const Prepared> files) {
  std::uint64_t hash = 0;
  for (const Prepared& file : files) {
    if (file.report.samples > 0) hash = scramble(hash, file.report.content_hash);
  }
  return fmt::format("{:016x}", hash);
}

std::shared_ptr<const DataFiles> open_files(Crew& crew, std::span<const Prepared> prepared,
                                            const Recipe& recipe) {
  const auto files = std::make_shared<DataFiles>(recipe);
  for (const Prepared& file : prepared) {
    files->add(file.path);
    crew.report_progress();
  }
  return files;
}

std::vector<InputSpec> training_entries(const DataSpec& spec) {
  if (spec.format == DataFormat::synthetic) return {{"synthetic"}};
  return spec.train;
}

/// Settles how ids are read, unless a model has.
DataSpec with_ids_settled(Crew& crew, DataSpec spec, const std::vector<InputSpec>& entries) {
  if (!has_ready_ids(spec.format) || (spec.follows_model && spec.format == DataFormat::hdf5))
    return spec;
  const auto [kinds, normalizes] = crew.from_leader([&] {
    read_ids_as_in(entries, spec);
    return std::pair(id_kinds(spec), spec.normalize);
  });
  for (std::size_t f = 0; f < kinds.size(); ++f) spec.features[f].ids = kinds[f];
  spec.normalize = normalizes;
  return spec;
}

/// The training files come first. Gives the recipes' tasks their classes.
std::vector<Prepared> prepare_all(Crew& crew, const std::vector<Input>& train,
                                  const std::vector<Input>& eval, Recipes& recipes,
                                  const std::filesystem::path& cache) {
  std::vector<Order> orders;
  orders.reserve(train.size() + eval.size());
  for (const Input& input : train) orders.push_back({input, &recipes.train});
  // With one recipe, they also share their side tables.
  const bool are_alike = recipes.eval.spelled == recipes.train.spelled &&
                         recipes.eval.spec.format == recipes.train.spec.format &&
                         !recipes.spec.retrieval();
  for (const Input& input : eval)
    orders.push_back({input, are_alike ? &recipes.train : &recipes.eval});
  std::vector<Prepared> prepared = prepare_inputs(crew, orders, cache);
  if (!recipes.train.labelled) return prepared;

  settle_classes(std::span(prepared).first(train.size()), recipes.train.spec.targets);
  recipes.eval.spec.targets = recipes.train.spec.targets;
  if (!recipes.spec.retrieval()) recipes.spec.targets = recipes.train.spec.targets;
  recipes.train.checks_classes = recipes.eval.checks_classes = true;
  for (std::size_t i = 0; i < orders.size(); ++i) {
    if (has_unknown_class(prepared[i].report, recipes.train.targets()))
      prepared[i] = prepare_inputs(crew, {orders[i]}, cache)[0];
  }
  return prepared;
}

void split_holdout(Crew& crew, const std::shared_ptr<const DataFiles>& files, const Recipe& recipe,
                   Data& data) {
  const DataSpec& spec = recipe.spec;
  std::shared_ptr<const MarkedRows> latest;
  if (spec.holdout_by == HoldoutBy::time) {
    latest = std::make_shared<MarkedRows>(
        latest_rows(crew, *files, recipe.time_column(), std::llround(spec.holdout * files->rows)));
    std::uint64_t hash = 0;
    for (const std::uint64_t word : latest->bits) hash = scramble(hash, word);
    data.fingerprint += fmt::format("-{:016x}", hash);
  }
  // Only the sorted log shows each user's last event.
  const double share = spec.holdout_by == HoldoutBy::last ? 0 : spec.holdout;
  const auto side = [&](Selection::Side which) {
    return std::make_shared<SampleSet>(
        files, latest ? Selection(files->rows, latest, which)
                      : Selection(files->rows, share, spec.holdout_by, which));
  };
  data.train = side(Selection::Side::training);
  data.eval = side(Selection::Side::holdout);
}

/// Says why a model that is only evaluated needs its training files.
std::vector<Input> find_past(const DataSpec& spec) try {
  return find_inputs(spec, spec.train);
} catch (const InputError& error) {
  throw InputError("{}; evaluation reads data.train as the users' past, so say where it is now",
                   error.what());
}

/// A file that is evaluated is not its own past, unless queries would then have none.
std::vector<Prepared> past_of(std::span<const Prepared> eval, std::span<const Prepared> train,
                              const DataSpec& spec) {
  const auto hash = [](const Prepared& file) { return file.report.content_hash; };
  std::vector<Prepared> past;
  std::ranges::copy_if(train, std::back_inserter(past), [&](const Prepared& file) {
    return std::ranges::count(eval, hash(file), hash) == 0;
  });
  if (past.empty() && spec.retrieval()) past.assign(train.begin(), train.end());
  return past;
}

void open_on_crew(Crew& crew, Recipes& recipes, const DataOptions& options, Data& data) {
  const Recipe& recipe = recipes.train;
  const DataSpec& spec = recipes.spec;
  const bool is_training = options.use == DataUse::training;
  const bool has_holdout = spec.has_holdout();
  const bool reads_past = options.use == DataUse::evaluation && recipe.reads_events && !has_holdout;
  if (!is_training && spec.eval.empty() && !has_holdout) {
    throw InputError("there is no data to evaluate: name some, or set data.eval or data.holdout");
  }

  const auto cache = spec.cache.empty() ? options.default_cache : spec.cache;
  const auto [inputs, eval_inputs] = crew.from_leader([&] {
    const auto entries =
        is_training || has_holdout ? training_entries(spec) : std::vector<InputSpec>();
    return std::pair{reads_past ? find_past(recipe.spec) : find_inputs(recipe.spec, entries),
                     find_inputs(recipes.eval.spec, spec.eval)};
  });
  const std::vector<Prepared> prepared = prepare_all(crew, inputs, eval_inputs, recipes, cache);
  const auto eval = std::span(prepared).subspan(inputs.size());
  const auto listed = std::span(prepared).first(inputs.size());
  const auto train =
      reads_past ? past_of(eval, listed, spec) : without_leaks(listed, eval, has_holdout, data);
  review_inputs(prepared, recipe, data);
  review_joins(prepared, recipe, data);
  review_training(train, recipe);
  if (is_training) note_cache(prepared, cache, data);
  if (recipe.reads_label()) {
    warn_of_one_class(train, data);
    warn_of_one_class(eval, data);
  }
  data.fingerprint = fingerprint_of(train);
  data.eval_fingerprint = fingerprint_of(eval);

  const auto train_files = open_files(crew, train, recipe);
  const auto eval_files = has_holdout ? train_files : open_files(crew, eval, recipes.eval);
  if (has_holdout) {
    split_holdout(crew, train_files, recipe, data);
  } else {
    data.train = std::make_shared<SampleSet>(train_files, Selection(train_files->rows));
    data.eval = std::make_shared<SampleSet>(eval_files, Selection(eval_files->rows));
  }
  data.schema = declared_schema(spec);
  if (recipe.reads_events) {
    make_event_samples(crew, recipes, options, cache, data);
  } else {
    data.samples_without_holdout = train_files->rows;
    data.mean_bag_sizes = (is_training ? train_files : eval_files)->mean_bag_sizes();
  }
  data.mean_bag_sizes.resize(spec.features.size());
  data.train_samples = data.train->size();
  data.eval_samples = data.eval->size();
  if (is_training && data.train_samples == 0) {
    const bool needs_pairs = spec.retrieval() && spec.retrieval()->every_place;
    throw InputError("{}: there are no samples to train on{}", list_inputs(train),
                     needs_pairs ? ": a sequence model needs users with two training events" : "");
  }
  if (options.use == DataUse::evaluation && data.eval_samples == 0) {
    throw InputError("{}: there are no samples to evaluate", list_inputs(prepared));
  }
  if (has_holdout && data.eval_samples == 0) {
    data.warnings.push_back(
        spec.holdout_by == HoldoutBy::last
            ? "the holdout is empty: no user has two events"
            : fmt::format("the holdout is empty: there are only {} rows", train_files->rows));
  }

  data.id_kinds = id_kinds(spec);
  data.normalizes = spec.normalize;
  fit_statistics(crew, is_training ? data.train.get() : nullptr, options.fitted, data.schema);
}

}  // namespace

Data open_data(World& world, const DataSpec& spec, const DataOptions& options) {
  world.enter_phase("convert_data");
  const Placement& placement = world.placement();
  Data data{.shuffle = spec.shuffle,
            .rank = world.rank(),
            .ranks = world.size(),
            .loader = {loader_threads(placement.threads), placement.cores}};
  Crew::run(world, [&](Crew& crew) {
    const bool reads_train = options.use == DataUse::training || spec.eval.empty();
    Recipes recipes(crew, with_ids_settled(crew, spec, reads_train ? spec.train : spec.eval),
                    options);
    open_on_crew(crew, recipes, options, data);
  });
  return data;
}

Data data_without_samples(World& world, const DataSpec& spec, const Schema& fitted) {
  Data data{.schema = declared_schema(spec),
            .mean_bag_sizes = std::vector(spec.features.size(), 1.0)};
  if (spec.retrieval()) take_catalogue(fitted, data.schema);
  Crew::run(world, [&](Crew& crew) { fit_statistics(crew, nullptr, fitted, data.schema); });
  return data;
}

Data convert_data(World& world, const DataSpec& spec, const std::filesystem::path& output) {
  world.enter_phase("convert_data");
  const ScratchFolder scratch(world, output);
  const std::filesystem::path packed = scratch.path() / "all.pack";
  std::optional<Recipe> recipe;
  Data data;
  Crew::run(world, [&](Crew& crew) {
    recipe.emplace(with_ids_settled(crew, spec, spec.train), true);
    recipe->read_events();
    recipe->spell_metric_columns();
    const std::vector<Input> inputs = crew.from_leader([&] {
      std::vector<Input> found = find_inputs(recipe->spec, training_entries(spec));
      std::set<std::string> stamps;
      for (const Input& input : found) {
        if (std::error_code ignored; std::filesystem::equivalent(input.path, output, ignored)) {
          throw InputError("{}: the output would replace an input", output.string());
        }
        if (!stamps.insert(input.stamp).second && spec.has_holdout()) {
          throw InputError("{}: data.train has it twice, so the holdout would be trained on",
                           input.path);
        }
      }
      return found;
    });
    const auto convert = [&] {
      return convert_inputs(crew, inputs, Joins(crew, *recipe, inputs, scratch.path()), packed);
    };
    Prepared whole{inputs.size() == 1 ? inputs[0].path : "data.train", packed,
                   Prepared::Origin::converted, convert()};
    settle_classes({&whole, 1}, recipe->spec.targets);
    recipe->checks_classes = true;
    if (has_unknown_class(whole.report, recipe->targets())) whole.report = convert();
    review_inputs({&whole, 1}, *recipe, data);
    review_joins({&whole, 1}, *recipe, data);
    if (recipe->reads_label()) warn_of_one_class({&whole, 1}, data);
    data.train_samples = whole.report.samples;
  });
  refresh_folders_above(packed);
  write_data_set(world, packed, *recipe, output);
  return data;
}

}  // namespace sparsedist
