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
    for (const auto& [name, is_present] : report.is_present) {
      if (!is_present && report.samples > 0)
        data.warnings.push_back(
            fmt::format("{}: no line has the column {}", input, in_quotes(name)));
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

void review_joins(std::span<const Prepared> files, const Recipe& recipe, Data& data) {
  for (std::size_t j = 0; j < recipe.spec.joins.size(); ++j) {
    std::int64_t samples = 0, unmatched = 0;
    for (const Prepared& file : files) {
      samples += file.report.samples;
      unmatched += file.report.unmatched[j];
    }
    if (unmatched == 0) continue;
    const JoinSpec& join = recipe.spec.joins[j];
    if (unmatched < samples) {
      data.notes.push_back(
          fmt::format("{} of {} rows have no match in {}; its columns are missing there", unmatched,
                      samples, join.input.path));
      continue;
    }
    std::string message =
        fmt::format("{}: column {}: no row has a match in {}; check that both spell the key alike",
                    list_inputs(files), list_in_quotes(join.on), join.input.path);
    // A few rows to predict may well all be new users.
    if (recipe.labelled) throw InputError("{}", message);
    data.warnings.push_back(std::move(message));
  }
}

void review_training(std::span<const Prepared> files, const Recipe& recipe) {
  if (std::ranges::all_of(files, [](auto& file) { return file.report.samples == 0; })) return;
  std::map<std::string, bool> is_anywhere;
  for (const Prepared& file : files) {
    for (const auto& [name, is_present] : file.report.is_present) is_anywhere[name] |= is_present;
  }
  for (const auto& [name, is_present] : is_anywhere) {
    if (!is_present)
      throw InputError("{}: no line has the column {}", list_inputs(files), in_quotes(name));
  }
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
