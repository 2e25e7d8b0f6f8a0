// Prints a job file that fits a user's data, with the reason for each choice.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "io/data/recipe.hpp"
#include "io/data/suggest/label_guess.hpp"
#include "io/data/suggest/roles.hpp"
#include "io/data/text.hpp"
#include "io/job/job.hpp"

namespace sparsedist {
namespace {

/// YAML that reads back as exactly this text, or this list of texts.
template <class Text>
std::string as_yaml(const Text& text) {
  return to_yaml(encode(text), true);
}

/// Those under `data` that `--set` may give.
constexpr std::array reading_keys{"encoding", "delimiter", "quoting", "decimal", "skip_rows"};

/// A job that only says how the data is read.
Job job_of_reading(const InitOptions& options) {
  for (const std::string& setting : options.settings) {
    const auto is_set = [&](const char* key) {
      return setting.starts_with(fmt::format("data.{}=", key));
    };
    if (std::ranges::any_of(reading_keys, is_set)) continue;
    throw InputError("--set {}: init takes only data.{}; give other keys to train", setting,
                     fmt::join(reading_keys, ", data."));
  }
  Job job = parse_job(
      "{data: {train: any, label: {column: any}}, tables: {any: {rows: 1, dim: 1}}, "
      "model: {top: [1]}, train: {batch: 1}}",
      "init", "", options.settings);
  job.data.label.column = options.label;
  job.data.columns = options.columns;
  job.data.features.clear();
  return job;
}

class JobDraft {
 public:
  JobDraft(const InitOptions& options, const std::vector<Input>& inputs, const Job& reading)
      : is_criteo_(inputs[0].columns == criteo_columns() && options.columns.empty()),
        profile_(profile_inputs(inputs, reading.data)),
        roles_(guess_roles(profile_,
                           is_criteo_ ? numbered_columns("I", 13) : std::vector<std::string>())) {
    try {
      label_ = guess_label(profile_, options.positive);
    } catch (const InputError& error) {
      throw InputError("{}: the label {}: {}", options.data, in_quotes(options.label),
                       error.what());
    }
    if (!has(ColumnRole::Kind::ids)) {
      throw InputError("{}: no column but the label can be learned from", options.data);
    }
    add_data(options, reading);
    add_columns();
    add_training();
  }

  const std::string& text() const { return text_; }
  const LabelGuess& label() const { return label_; }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    text_ += (text_.empty() ? "" : "\n") + fmt::format(format, std::forward<Args>(args)...);
  }

  bool has(ColumnRole::Kind kind) const {
    return std::ranges::count(roles_, kind, &ColumnRole::kind) > 0;
  }

  template <class Use>
  void for_columns(ColumnRole::Kind kind, Use&& use) const {
    for (int i = 0; i < std::ssize(roles_); ++i) {
      if (roles_[i].kind == kind && i != profile_.label) use(profile_.columns[i].name, roles_[i]);
    }
  }

  bool has_decimal_commas() const {
    std::set<Mark> marks;
    for (std::size_t i = 0; i < roles_.size(); ++i) {
      if (roles_[i].kind == ColumnRole::Kind::dense) marks.insert(profile_.columns[i].mark);
    }
    return marks == std::set{Mark::comma};
  }

  void add_data(const InitOptions& options, const Job& reading) {
    if (profile_.all_rows > profile_.rows) {
      add("# Suggested by sparsedist init from {} of about {:.0f} rows.", profile_.rows,
          profile_.all_rows);
    } else {
      add("# Suggested by sparsedist init from all {} rows.", profile_.rows);
    }
    add("data:");
    add("  format: {}", is_criteo_ ? "criteo" : "csv");
    add("  train: {}", as_yaml(std::filesystem::absolute(options.data).string()));
    if (!reading.data.columns.empty()) add("  columns: {}", as_yaml(reading.data.columns));
    for (const std::string_view key : reading_keys) {
      const Yaml* value = reading.as_run.find("data")->find(key);
      if (value && value->place.starts_with("--set")) add("  {}: {}", key, to_yaml(*value, true));
    }
    if (!reading.data.decimal && has_decimal_commas()) add("  decimal: comma");
    add("  holdout: 0.2  # the share of rows kept for evaluation");
    if (!std::ranges::all_of(roles_, [](const ColumnRole& role) { return role.missing.empty(); })) {
      add("  missing:  # what these columns have in place of some numbers");
    }
    for_columns(ColumnRole::Kind::dense, [&](const std::string& name, const ColumnRole& role) {
      if (!role.missing.empty()) add("    {}: {}", as_yaml(name), as_yaml(role.missing));
    });
    if (const auto unlabelled = label_.unlabelled) {
      add("  max_bad_rows: {:.0f}  # {} rows have no label",
          std::ceil(2 * unlabelled * profile_.all_rows / profile_.rows), unlabelled);
    }
    const LabelSpec& label = label_.spec;
    add("  # {}", label_.reason);
    add("  label: {{column: {}{}{}}}", as_yaml(label.column),
        label.at_least ? fmt::format(", at_least: {}", *label.at_least) : "",
        label.positive.empty()
            ? ""
            : ", positive: " + as_yaml(label.positive) + ", negative: " + as_yaml(label.negative));
  }

  void add_columns() {
    if (has(ColumnRole::Kind::dense)) add("  dense:");
    for_columns(ColumnRole::Kind::dense, [&](const std::string& name, const ColumnRole& role) {
      add("    {}: {}  # {}", as_yaml(name), name_of(role.transform), role.reason);
    });
    for_columns(ColumnRole::Kind::unused, [&](const std::string& name, const ColumnRole& role) {
      if (!is_criteo_) add("  # Left out: {}, since {}.", in_quotes(name), role.reason);
    });
    add("embedding: {{dim: 16, rows: 1024}}");
    add("tables:  # ids are hashed, so a table has many rows for each");
    for_columns(ColumnRole::Kind::ids, [&](const std::string& name, const ColumnRole& role) {
      if (is_criteo_ && !name.starts_with('C')) return;
      add("  {}: {{rows: {}{}}}  # {}", as_yaml(name), role.rows,
          role.split.empty() ? "" : ", split: " + as_yaml(role.split) + ", pooling: mean",
          role.reason);
    });
  }

  void add_training() {
    const double rows = profile_.all_rows;
    add("model: {{type: dlrm, {}top: [64, 1]}}",
        has(ColumnRole::Kind::dense) ? "bottom: [32, 16], " : "");
    add("optimizer:");
    add("  dense: {{type: adagrad, lr: 0.02}}");
    add("  tables: {{type: rowwise_adagrad, lr: 0.02}}");
    add("train:");
    add("  batch: {}", rows < 2e4 ? 64 : rows < 5e6 ? 256 : 2048);
    // A second pass over many rare ids only learns them by heart.
    double ids = 0;
    for (const ColumnRole& role : roles_) ids += role.ids;
    add("  epochs: {}", rows < 2e3 ? 10 : rows < 1e6 && ids < rows / 1.5 ? 2 : 1);
  }

  bool is_criteo_;
  Profile profile_;
  std::vector<ColumnRole> roles_;
  LabelGuess label_;
  std::string text_;
};

void print_job(const World& world, const InitOptions& options) {
  const Job reading = job_of_reading(options);
  std::vector<Input> inputs = find_inputs(reading.data, {{options.data}});
  if (options.columns.empty() && looks_like_criteo(inputs[0], reading.data)) {
    for (Input& input : inputs) input.columns = criteo_columns();
  }
  const JobDraft draft(options, inputs, reading);
  if (!draft.label().is_binary) warn(world, draft.label().reason);
  say(world, draft.text());
}

}  // namespace

Status init_command(World& world, const InitOptions& options) {
  if (world.is_root()) print_job(world, options);
  return Status::done;
}

}  // namespace sparsedist
