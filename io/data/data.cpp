#include "io/data/data.hpp"

#include <algorithm>
#include <set>

#include "io/data/convert/cache.hpp"
#include "io/data/convert/conversion.hpp"
#include "io/data/convert/data_set_writer.hpp"
#include "io/data/data_file.hpp"
#include "io/data/load/sample_set.hpp"
#include "io/data/read/cells.hpp"
#include "io/data/scramble.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/data/statistics.hpp"
#include "io/data/text.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

/// "a.csv, b.csv and 3 more".
std::string list_inputs(std::span<const Prepared> files) {
  const std::size_t shown = std::min<std::size_t>(files.size(), 5);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i > 0 ? ", " : "") + files[i].input;
  return shown < files.size() ? fmt::format("{} and {} more", list, files.size() - shown) : list;
}

/// Applies `data.max_bad_rows` to all inputs together, and tells the user what reading showed.
void review_inputs(std::span<const Prepared> files, const Recipe& recipe, Data& data) {
  std::int64_t bad_rows = 0;
  std::vector<std::string> examples;
  std::set<std::string> notes_given;
  LabelCounts unlisted;
  for (const auto& [input, path, origin, report] : files) {
    bad_rows += report.bad_rows;
    unlisted.add(report.unlisted_labels);
    examples.insert(examples.end(), report.examples.begin(), report.examples.end());
    if (report.samples == 0) data.warnings.push_back(input + ": it holds no samples");
    if (report.bad_rows > 0) {
      std::string& warning =
          data.warnings.emplace_back(fmt::format("{}: skipped {} malformed row{}", input,
                                                 report.bad_rows, report.bad_rows == 1 ? "" : "s"));
      for (const std::string& example : report.examples) warning += "\n  " + example;
    }
    for (const std::string& note : report.notes) {
      if (notes_given.insert(note).second) data.notes.push_back(fmt::format("{}: {}", input, note));
    }
  }
  check_bad_rows(bad_rows, examples, recipe);
  check_unlisted_labels(recipe.spec.label, unlisted, list_inputs(files));
}

void note_cache(std::span<const Prepared> files, const std::filesystem::path& folder, Data& data) {
  const auto count = [&](auto origin) {
    return std::ranges::count(files, origin, &Prepared::origin);
  };
  if (const auto converted = count(Prepared::Origin::converted)) {
    data.notes.push_back(fmt::format("converted {} input(s) into {}", converted, folder.string()));
  }
  if (const auto cached = count(Prepared::Origin::cached)) {
    data.notes.push_back(fmt::format("reusing {} input(s) from {}", cached, folder.string()));
  }
}

void warn_of_one_class(std::span<const Prepared> files, Data& data) {
  std::int64_t samples = 0;
  std::int64_t positives = 0;
  for (const Prepared& file : files) {
    samples += file.report.samples;
    positives += file.report.positives;
  }
  if (samples == 0 || (positives > 0 && positives < samples)) return;
  data.warnings.push_back(fmt::format("{}: one class only: every label is {}; check data.label",
                                      list_inputs(files), positives > 0 ? 1 : 0));
}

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

/// Leaves out of training the files whose samples would also be evaluated: those among `eval`, and
/// under a holdout, repeats.
std::vector<Prepared> without_leaks(std::span<const Prepared> train, std::span<const Prepared> eval,
                                    bool has_holdout, Data& data) {
  std::map<std::uint64_t, std::string> evaluated;
  for (const Prepared& file : eval) evaluated.emplace(file.report.content_hash, file.input);
  std::vector<Prepared> kept;
  for (const Prepared& file : train) {
    const auto same = evaluated.find(file.report.content_hash);
    if (same != evaluated.end() && file.report.samples > 0) {
      data.warnings.push_back(fmt::format("{}: it is left out of training, since {} {}", file.input,
                                          has_holdout ? "it repeats" : "data.eval has it as",
                                          same->second));
      continue;
    }
    kept.push_back(file);
    if (has_holdout) evaluated.emplace(file.report.content_hash, file.input);
  }
  if (kept.empty() && !train.empty()) {
    throw InputError("{}: data.eval holds the very samples of data.train; use data.holdout instead",
                     list_inputs(train));
  }
  return kept;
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

void open_on_crew(Crew& crew, const Recipe& recipe, const DataOptions& options, Data& data) {
  const DataSpec& spec = recipe.spec;
  const bool is_training = options.use == DataUse::training;
  const bool has_holdout = spec.eval.empty() && spec.holdout > 0;
  if (!is_training && spec.eval.empty() && !has_holdout) {
    throw InputError("there is no data to evaluate: name some, or set data.eval or data.holdout");
  }

  const auto cache = spec.cache.empty() ? options.default_cache : spec.cache;
  auto [inputs, eval_inputs] = crew.from_leader([&] {
    const auto entries =
        is_training || has_holdout ? training_entries(spec) : std::vector<InputSpec>();
    return std::pair{find_inputs(spec, entries), find_inputs(spec, spec.eval)};
  });
  const std::size_t train_count = inputs.size();
  inputs.insert(inputs.end(), eval_inputs.begin(), eval_inputs.end());
  const std::vector<Prepared> prepared = prepare_inputs(crew, inputs, recipe, cache);
  const auto eval = std::span(prepared).subspan(train_count);
  const auto train = without_leaks(std::span(prepared).first(train_count), eval, has_holdout, data);
  review_inputs(prepared, recipe, data);
  if (is_training) note_cache(prepared, cache, data);
  if (recipe.labelled) {
    warn_of_one_class(train, data);
    warn_of_one_class(eval, data);
  }

  const auto train_files = open_files(crew, train, recipe);
  const auto eval_files = has_holdout ? train_files : open_files(crew, eval, recipe);
  const auto side = [&](Selection::Side which) {
    return Selection(train_files->rows, has_holdout ? spec.holdout : 0, spec.holdout_by, which);
  };
  data.train = std::make_shared<SampleSet>(train_files, side(Selection::Side::training));
  data.eval = std::make_shared<SampleSet>(
      eval_files, has_holdout ? side(Selection::Side::holdout) : Selection(eval_files->rows));
  data.train_samples = data.train->size();
  data.eval_samples = data.eval->size();
  if (is_training && data.train_samples == 0) {
    throw InputError("{}: there are no samples to train on", list_inputs(train));
  }
  if (options.use == DataUse::evaluation && data.eval_samples == 0) {
    throw InputError("{}: there are no samples to evaluate", list_inputs(prepared));
  }
  if (has_holdout && data.eval_samples == 0) {
    data.warnings.push_back(
        fmt::format("the holdout is empty: there are only {} rows", train_files->rows));
  }

  data.fingerprint = fingerprint_of(train);
  data.eval_fingerprint = fingerprint_of(eval);
  data.id_kinds = id_kinds(spec);
  data.normalizes = spec.normalize;
  data.mean_bag_sizes = (is_training ? train_files : eval_files)->mean_bag_sizes();
  data.mean_bag_sizes.resize(spec.features.size());
  data.schema = declared_schema(spec);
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
    const Recipe recipe(with_ids_settled(crew, spec, reads_train ? spec.train : spec.eval),
                        options.use != DataUse::prediction, options.copy);
    open_on_crew(crew, recipe, options, data);
  });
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
    const std::vector<Input> inputs = crew.from_leader([&] {
      std::vector<Input> found = find_inputs(recipe->spec, training_entries(spec));
      std::set<std::string> stamps;
      for (const Input& input : found) {
        if (std::error_code ignored; std::filesystem::equivalent(input.path, output, ignored)) {
          throw InputError("{}: the output would replace an input", output.string());
        }
        if (!stamps.insert(input.stamp).second && spec.holdout > 0) {
          throw InputError("{}: data.train has it twice, so the holdout would be trained on",
                           input.path);
        }
      }
      return found;
    });
    const Prepared whole{inputs.size() == 1 ? inputs[0].path : "data.train", packed,
                         Prepared::Origin::converted,
                         convert_inputs(crew, inputs, *recipe, packed)};
    review_inputs({&whole, 1}, *recipe, data);
    warn_of_one_class({&whole, 1}, data);
    data.train_samples = whole.report.samples;
  });
  refresh_folders_above(packed);
  write_data_set(world, packed, *recipe, output);
  return data;
}

}  // namespace sparsedist
