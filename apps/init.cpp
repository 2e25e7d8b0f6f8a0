// Prints a job file that fits a user's data, with the reason for each choice.

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "apps/commands.hpp"
#include "apps/console.hpp"
#include "io/data/recipe.hpp"
#include "io/data/suggest/roles.hpp"
#include "io/data/text.hpp"
#include "io/job/scalars.hpp"

namespace sparsedist {
namespace {

/// YAML that reads back as exactly this text, or this list of texts.
template <class Text>
std::string as_yaml(const Text& text) {
  return to_yaml(encode(text), true);
}

class JobDraft {
 public:
  JobDraft(const InitOptions& options, const std::vector<Input>& inputs)
      : is_criteo_(inputs[0].columns == criteo_columns() && options.columns.empty()),
        profile_(profile_inputs(inputs, options.label)),
        roles_(guess_roles(profile_)) {
    const ColumnProfile& label = profile_.columns[profile_.label];
    if (label.present == 0) {
      throw InputError("{}: the label {} is empty", options.data, in_quotes(label.name));
    }
    label_ = guess_label(label);
    if (!has(ColumnRole::Kind::ids)) {
      throw InputError("{}: no column but the label can be learned from", options.data);
    }
    add_data(options);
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

  void add_data(const InitOptions& options) {
    if (profile_.all_rows > profile_.rows) {
      add("# Suggested by sparsedist init from the first {} of about {:.0f} rows.", profile_.rows,
          profile_.all_rows);
    } else {
      add("# Suggested by sparsedist init from all {} rows.", profile_.rows);
    }
    add("data:");
    add("  format: {}", is_criteo_ ? "criteo" : "csv");
    add("  train: {}", as_yaml(std::filesystem::absolute(options.data).string()));
    if (!options.columns.empty()) add("  columns: {}", as_yaml(options.columns));
    add("  holdout: 0.2  # the share of rows kept for evaluation");
    if (!profile_.missing.empty()) {
      std::vector<std::string> missing = DataSpec().missing;
      missing.insert(missing.end(), profile_.missing.begin(), profile_.missing.end());
      add("  missing: {}", as_yaml(missing));
    }
    if (const auto unlabelled = profile_.rows - profile_.columns[profile_.label].present) {
      add("  max_bad_rows: {:.0f}  # {} rows have no label",
          std::ceil(2 * unlabelled * profile_.all_rows / profile_.rows), unlabelled);
    }
    const LabelSpec& label = label_.spec;
    add("  # {}", label_.reason);
    add("  label: {{column: {}{}{}}}", as_yaml(label.column),
        label.at_least ? fmt::format(", at_least: {}", *label.at_least) : "",
        label.positive.empty() ? "" : ", positive: " + as_yaml(label.positive));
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
    add("tables:  # ids are hashed, so a table has several rows for each");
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
    double table_rows = 0;
    for (const ColumnRole& role : roles_) table_rows += role.rows;
    add("  epochs: {}", rows < 2e3 ? 10 : rows < 1e6 && table_rows < 8 * rows ? 2 : 1);
  }

  bool is_criteo_;
  Profile profile_;
  std::vector<ColumnRole> roles_;
  LabelGuess label_;
  std::string text_;
};

void print_job(const World& world, const InitOptions& options) {
  std::vector<Input> inputs = find_inputs({.columns = options.columns}, {{options.data}});
  if (options.columns.empty() && looks_like_criteo(inputs[0])) inputs[0].columns = criteo_columns();
  const JobDraft draft(options, inputs);
  if (!draft.label().is_binary) warn(world, draft.label().reason);
  say(world, draft.text());
}

}  // namespace

Status init_command(World& world, const InitOptions& options) {
  if (world.is_root()) print_job(world, options);
  return Status::done;
}

}  // namespace sparsedist
