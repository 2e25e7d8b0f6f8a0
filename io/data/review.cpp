#include "io/data/review.hpp"

#include <algorithm>
#include <set>

#include "io/data/convert/conversion.hpp"
#include "io/data/read/targets.hpp"
#include "io/data/text.hpp"

namespace sparsedist {

std::string list_inputs(std::span<const Prepared> files) {
  const std::size_t shown = std::min<std::size_t>(files.size(), 5);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) list += (i > 0 ? ", " : "") + files[i].input;
  return shown < files.size() ? fmt::format("{} and {} more", list, files.size() - shown) : list;
}

void review_inputs(std::span<const Prepared> files, const Recipe& recipe, Data& data) {
  std::int64_t bad_rows = 0;
  std::vector<std::string> examples;
  std::set<std::string> notes_given;
  LabelCounts unlisted;
  std::vector<LabelCounts> target_values(recipe.targets().size());
  for (const auto& [input, path, origin, report] : files) {
    bad_rows += report.bad_rows;
    unlisted.add(report.unlisted_labels);
    add_each(target_values, report.target_values);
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
  for (std::size_t t = 0; t < target_values.size(); ++t)
    check_binary_values(recipe.targets()[t], target_values[t], list_inputs(files));
}

void review_training(std::span<const Prepared> files, const Recipe& recipe) {
  if (std::ranges::all_of(files, [](auto& file) { return file.report.samples == 0; })) return;
  for (std::size_t t = 0; t < recipe.targets().size(); ++t) {
    const auto has_target = [&](const Prepared& file) { return file.report.target_counts[t] > 0; };
    if (std::ranges::any_of(files, has_target)) continue;
    const auto& [task, rule] = recipe.targets()[t];
    throw InputError("{}: column {}: every value is missing, so task {} has nothing to learn from",
                     list_inputs(files), in_quotes(rule.column), in_quotes(task.name));
  }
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

}  // namespace sparsedist
