// Prints a job file that fits a user's data, with the reason for each choice.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "apps/cli/commands.hpp"
#include "apps/cli/init_retrieval.hpp"
#include "apps/cli/init_training.hpp"
#include "apps/run/console.hpp"
#include "io/data/recipe.hpp"
#include "io/data/text.hpp"
#include "io/job/job.hpp"

namespace sparsedist {
namespace {

Hints hints_of(const InitOptions& options) {
  Hints hints{{},           options.positive, options.ids,  options.dense,
              options.drop, options.time,     options.user, options.item};
  for (const auto& name : options.labels) hints.targets.push_back({name, TaskType::binary});
  for (const auto& name : options.regressed) hints.targets.push_back({name, TaskType::regression});
  for (const auto& name : options.classified) hints.targets.push_back({name, TaskType::multiclass});
  if (hints.user.empty() != hints.item.empty())
    throw InputError("a log of events needs both --user and --item");
  if (hints.targets.empty() && hints.user.empty()) {
    throw InputError(
        "name a column to predict, with --label, --regress or --classify; or, to recommend, those "
        "of --user and --item");
  }
  if (hints.targets.empty() && !hints.positive.empty())
    throw InputError("--positive needs --label; without one, every row counts as an event");
  return hints;
}

/// The other settings should suit it.
std::optional<ModelType> model_asked_for(const InitOptions& options) {
  constexpr std::string_view key = "model.type=";
  std::optional<ModelType> type;
  for (const std::string& setting : options.settings) {
    if (setting.starts_with(key)) type = from_name<ModelType>(setting.substr(key.size()));
  }
  return type;
}

/// How the data is read, by those settings that say so.
DataSpec way_of_reading(const InitOptions& options, const Hints& hints) {
  std::vector<std::string> settings = options.settings;
  std::erase_if(settings, [](const std::string& setting) {
    return std::ranges::none_of(
        std::array{"format", "join", "encoding", "delimiter", "quoting", "decimal", "skip_rows"},
        [&](const char* key) { return setting.starts_with(fmt::format("data.{}=", key)); });
  });
  if (const auto format = format_named(options.data[0]))
    settings.insert(settings.begin(), fmt::format("data.format={}", name_of(*format)));
  DataSpec spec =
      parse_job(
          "{data: {train: any, label: {column: any}}, tables: {any: {rows: 1, dim: 1}}, "
          "model: {top: [1]}, train: {batch: 1}}",
          "init", std::filesystem::current_path(), settings)
          .data;
  if (std::ranges::count(std::array{DataFormat::csv, DataFormat::jsonl, DataFormat::parquet},
                         spec.format) == 0) {
    throw InputError("{}: init reads delimited text, JSON Lines and Parquet, but not {}",
                     options.data[0], name_of(spec.format));
  }
  spec.has_label = !hints.targets.empty();
  spec.label.column = spec.has_label ? hints.targets[0].column : hints.item;
  spec.user = hints.user;
  spec.item = hints.item;
  spec.time = hints.time;
  spec.columns = options.columns;
  spec.features.clear();
  return spec;
}

std::string rule_keys(const LabelSpec& rule) {
  if (rule.at_least) return fmt::format(", at_least: {}", *rule.at_least);
  if (rule.positive.empty()) return "";
  return fmt::format(", positive: {}, negative: {}", as_yaml(rule.positive),
                     as_yaml(rule.negative));
}

class Suggestion {
 public:
  Suggestion(const InitOptions& options, const Findings& found, DataFormat format)
      : options_(options),
        found_(found),
        has_one_label_(found.targets.size() == 1 && options.labels.size() == 1),
        has_short_label_(has_one_label_ && found.targets[0].type == TaskType::binary) {
    const Profile& profile = found.profile;
    job.remark(profile.all_rows > profile.rows
                   ? fmt::format("Suggested by sparsedist init from {} of about {:.0f} rows.",
                                 profile.rows, profile.all_rows)
                   : fmt::format("Suggested by sparsedist init from all {} rows.", profile.rows));
    const bool is_criteo = format == DataFormat::criteo;
    JobDraft& data = job.add("data");
    add_reading(data, format);
    if (found.retrieves()) {
      const ModelType type = model_for_log(found, model_asked_for(options));
      suggest_log(found, type, data);
      add_dense(data, is_criteo);
      suggest_retrieval_task(found, type, job);
      add_retrieval_tables(type);
      suggest_retrieval_training(found, type, job);
      return;
    }
    add_events(data);
    add_targets(data);
    add_dense(data, is_criteo);
    add_tables(is_criteo);
    suggest_training(found, job);
  }

  JobDraft job;

 private:
  template <class Use>
  void for_columns(Use&& use) const {
    for (std::size_t c = 0; c < found_.roles.size(); ++c)
      use(found_.profile.columns[c], found_.roles[c]);
  }

  void add_reading(JobDraft& data, DataFormat format) const {
    std::vector<std::string> paths;
    paths.reserve(options_.data.size());
    for (const std::string& path : options_.data) paths.push_back(std::filesystem::absolute(path));
    data.add("format", name_of(format));
    data.add("train", paths.size() == 1 ? as_yaml(paths[0]) : as_yaml(paths));
    if (!options_.columns.empty()) data.add("columns", as_yaml(options_.columns));

    std::set<Mark> marks;
    std::vector<std::pair<std::string, std::vector<std::string>>> gaps;
    for_columns([&](const ColumnProfile& column, const ColumnRole& role) {
      if (role.is_dense) marks.insert(column.mark);
      if (!role.missing.empty()) gaps.emplace_back(column.name, role.missing);
    });
    for (const LabelGuess& target : found_.targets) {
      if (!has_short_label_ && !target.missing.empty())
        gaps.emplace_back(target.spec.column, target.missing);
    }
    if (marks == std::set{Mark::comma}) data.add("decimal", "comma");
    if (gaps.empty()) return;
    JobDraft& missing = data.add("missing", "", "what these columns have in place of some numbers");
    for (const auto& [column, spellings] : gaps) missing.add(column, as_yaml(spellings));
  }

  void add_events(JobDraft& data) const {
    if (found_.item >= 0) return suggest_log(found_, ModelType::din, data);
    suggest_holdout(found_, data);
    if (found_.time >= 0)
      data.add("events", fmt::format("{{time: {}}}", as_yaml(found_.column_name(found_.time))));
  }

  void add_targets(JobDraft& data) {
    if (has_short_label_) {
      const LabelGuess& label = found_.targets[0];
      if (const double share = 1.0 * label.unlabelled / found_.profile.rows; share > 0) {
        data.add("max_bad_rows",
                 fmt::format("{:.0f}", std::ceil(2 * share * found_.profile.all_rows)),
                 fmt::format("{} rows have no label", label.unlabelled));
      }
      data.remark(label.reason);
      data.add("label",
               fmt::format("{{column: {}{}}}", as_yaml(label.spec.column), rule_keys(label.spec)));
      return;
    }
    JobDraft& tasks = job.add("tasks");
    for (const LabelGuess& target : found_.targets) {
      tasks.remark(target.reason);
      tasks.add(has_one_label_ ? TaskSpec().name : target.spec.column,
                fmt::format("{{column: {}, type: {}{}}}", as_yaml(target.spec.column),
                            name_of(target.type), rule_keys(target.spec)));
    }
  }

  void add_dense(JobDraft& data, bool is_criteo) const {
    if (std::ranges::any_of(found_.roles, &ColumnRole::is_dense)) {
      JobDraft& dense =
          data.add("dense", "", "by their ranks, so that no scale or outlier matters");
      for_columns([&](const ColumnProfile& column, const ColumnRole& role) {
        if (role.is_dense)
          dense.add(column.name,
                    role.vector > 0
                        ? fmt::format("{{vector: {}, transform: standard}}", role.vector)
                        : "quantile",
                    role.reason);
      });
    }
    for_columns([&](const ColumnProfile& column, const ColumnRole& role) {
      if (!role.is_used() && !role.is_target && !(is_criteo && column.name.starts_with('C')))
        data.remark(fmt::format("Left out: {}, since {}.", in_quotes(column.name), role.reason));
    });
  }

  void add_tables(bool is_criteo) {
    if (!is_criteo && std::ranges::none_of(found_.roles, &ColumnRole::rows)) return;
    suggest_embedding(found_, job);
    job.remark(
        "A table whose ids may collide has many rows for each. Its penalty holds the weights of");
    job.remark("rare ids down, and is the lower the more its ids were seen to tell.");
    JobDraft& tables = job.add("tables");
    for (int c = 0; const ColumnRole& role : found_.roles)
      add_table(tables, c++, fmt::format(", penalty: {}", rounded_penalty(role.penalty)),
                is_criteo);
  }

  void add_retrieval_tables(ModelType type) {
    JobDraft& tables = job.add("tables");
    for (int c = 0; c < std::ssize(found_.roles); ++c) {
      const ColumnRole& role = found_.roles[c];
      if (c == found_.user && reads_sequences(type)) {
        tables.remark("Users need no table: their events describe them.");
      } else if (c == found_.user || c == found_.item) {
        add_table(tables, c, fmt::format(", ids: {}", name_of(role.kind)));
      } else {
        const std::optional<int> dim = side_table_dim(role);
        add_table(tables, c, dim ? fmt::format(", dim: {}", *dim) : "");
      }
    }
  }

  void add_table(JobDraft& tables, int column, std::string keys, bool is_criteo = false) const {
    const ColumnRole& role = found_.roles[column];
    const std::string& name = found_.column_name(column);
    // That format comes with all its tables.
    if (is_criteo && role.rows == 0 && name.starts_with('C'))
      tables.add(name, "{columns: []}", "left out, since " + role.reason);
    if (role.rows == 0) return;
    if (!role.split.empty()) keys += ", split: " + as_yaml(role.split);
    if (!role.split.empty() || (column == found_.item && !found_.retrieves()))
      keys += ", pooling: mean";
    if (role.is_collision_free) keys += ", collision_free: true";
    std::string comment = role.reason;
    if (role.is_collision_free || role.kind == IdKind::index)
      comment += role.ids <= role.rows ? "; each has its own row"
                                       : "; too many to have a row each, so the commonest do";
    tables.add(name, fmt::format("{{rows: {}{}}}", role.rows, keys), comment);
  }

  const InitOptions& options_;
  const Findings& found_;
  bool has_one_label_;    ///< whose task is then `prediction`
  bool has_short_label_;  ///< as data.label
};

void print_job(const World& world, Crew& crew, const InitOptions& options) {
  Hints hints = hints_of(options);
  const DataSpec reading = way_of_reading(options, hints);
  std::vector<InputSpec> entries;
  entries.reserve(options.data.size());
  for (const std::string& path : options.data) entries.push_back({path});
  std::vector<Input> inputs = find_inputs(reading, entries);
  const bool is_criteo = reading.format == DataFormat::csv && options.columns.empty() &&
                         reading.has_label && looks_like_criteo(inputs[0], reading);
  if (is_criteo) {
    for (Input& input : inputs) input.columns = criteo_columns();
    hints.measures = numbered_columns("I", 13);
  }
  const Findings found(crew, inputs, reading, hints);
  JobDraft job = Suggestion(options, found, is_criteo ? DataFormat::criteo : reading.format).job;
  for (const std::string& setting : options.settings) job.apply(setting);
  const std::string text = job.text();
  warn(world, parse_job(text, "the job", std::filesystem::current_path()).warnings);

  for (const LabelGuess& target : found.targets) {
    if (target.is_doubtful) warn(world, target.reason);
  }
  for (std::size_t c = 0; c < found.roles.size(); ++c) {
    if (!found.roles[c].is_doubtful) continue;
    warn(world, fmt::format("{} is left out, since {}", in_quotes(found.profile.columns[c].name),
                            found.roles[c].reason));
  }
  say(world, std::string_view(text).substr(0, text.size() - 1));
}

}  // namespace

Status init_command(World& world, const InitOptions& options) {
  Crew::run(world, [&](Crew& crew) {
    crew.split_up([&](Crew& alone) {
      if (world.is_root()) print_job(world, alone, options);
    });
  });
  return Status::done;
}

}  // namespace sparsedist
