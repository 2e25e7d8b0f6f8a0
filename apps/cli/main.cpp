// The command line. This is the only file that includes CLI11.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>

#include "apps/cli/commands.hpp"
#include "apps/run/signals.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

/// Shows a value's name, as in `--out DIR`, but not its C++ type or range.
struct HelpFormatter : CLI::Formatter {
  HelpFormatter() {
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional() || option->get_type_size() == 0) return "";
    const std::string type = option->get_type_name();
    return ' ' + type.substr(0, type.find(':')) + (option->get_required() ? " (required)" : "");
  }

  // CLI11 would wrap the footer, which breaks its examples and paths.
  std::string make_footer(const CLI::App*) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of('\n') + 1);
    return fmt::format("{}\n\n{}\n", help, app->get_footer());
  }
};

/// Where the examples and the manual are, if this program is an installed one.
std::string installed_folders() {
  std::error_code ignored;
  const auto bin = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  const auto jobs = (bin / SPARSEDIST_JOBS_FROM_BIN).lexically_normal();
  const auto manual = (bin / SPARSEDIST_MANUAL_FROM_BIN).lexically_normal();
  if (!exists(jobs, ignored)) return "";
  return fmt::format("\n\nExample jobs: {}\nManual:       {}", jobs.string(), manual.string());
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("sparsedist ") + SPARSEDIST_VERSION);
    app_.require_subcommand(0, 1);
    app_.formatter(std::make_shared<HelpFormatter>());
    add_train();
    add_eval();
    add_predict();
    add_recommend();
    add_prune();
    add_vectors();
    add_export();
    add_plan();
    add_bench();
    add_convert();
    add_init();
    add_show();
    add_keys();
    add("doctor", "Check the ranks, their devices and the network", doctor_command,
        "Prints hosts, devices and versions, and tests the collectives. Start it as you would a "
        "job.",
        "srun --mpi=pmix -N 2 sparsedist doctor");
    app_.footer(
        "sparsedist COMMAND --help explains a command.\n"
        "Exit status: 0 done; 2 bad flags, job or data; 1 any other failure; 75 stopped, and "
        "saved." +
        installed_folders());
  }

  /// Returns false if the arguments asked only for help or the version, which is then printed.
  bool parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return false;
    } catch (const CLI::ParseError& error) {
      mistake_ = error.what();
    }
    return true;
  }

  Status run(World& world) const {
    if (!mistake_.empty()) throw InputError("{}; see sparsedist --help", mistake_);
    if (!chosen_) throw InputError("name a command, such as train; see sparsedist --help");
    return chosen_(world);
  }

 private:
  template <class Options>
  std::pair<CLI::App&, Options&> add(const char* name, const char* summary,
                                     Status (*command)(World&, const Options&),
                                     const std::string& details, const char* example) {
    const auto options = std::make_shared<Options>();
    CLI::App& flags = *app_.add_subcommand(name, summary);
    flags.footer(details + "\n\nExample:\n  " + example);
    flags.callback([=, this] { chosen_ = [=](World& world) { return command(world, *options); }; });
    if constexpr (std::derived_from<Options, JobOptions>)
      flags.add_option("JOB", options->job, "The job file")->required();
    if constexpr (std::derived_from<Options, ModelUseOptions>)
      flags.add_option("MODEL", options->model, "A model.h5")->required();
    if constexpr (std::derived_from<Options, CommonOptions>) {
      add_repeated(flags, "--set", options->settings,
                   "Override a key of the job, in YAML; may be repeated")
          ->type_name("KEY=VALUE");
    }
    return {flags, *options};
  }

  /// Each use of the flag takes one value, as it was typed.
  static CLI::Option* add_repeated(CLI::App& flags, const char* name,
                                   std::vector<std::string>& values, const char* summary) {
    return flags.add_option(name, values, summary)->allow_extra_args(false);
  }

  static CLI::Validator in_bytes() {
    const std::map<std::string, double> units = {
        {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},
        {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 1e3},
        {"m", 1e6},      {"g", 1e9},      {"t", 1e12}};
    return CLI::AsNumberWithUnit(units).description("");
  }

  static CLI::Option* add_file_out(CLI::App& flags, CommonOptions& options, const char* type,
                                   const char* summary) {
    CLI::Option* out = flags.add_option("--out", options.out, summary)->type_name(type);
    flags.add_flag("--overwrite", options.overwrite, "Let --out replace a file of another kind");
    return out;
  }

  void add_train() {
    auto [flags, options] = add(
        "train", "Train a model", train_command,
        "Writes DIR/results.h5 and DIR/model.h5, and refuses a folder that holds an earlier run.\n"
        "On Ctrl-C, USR1, TERM or HUP, or near its time limit, it saves and exits with 75.",
        "mpirun -n 2 sparsedist train job.yaml --out run --set train.epochs=3");
    flags.add_option("--out", options.out, "Where results go (runs/JOB)")->type_name("DIR");
    auto* resume = flags.add_flag("--resume", options.resume, "Continue the run in DIR, if any");
    flags.add_flag("--overwrite", options.overwrite, "Replace the run in DIR")->excludes(resume);
  }

  void add_eval() {
    auto [flags, options] = add("eval", "Measure a model's quality", eval_command,
                                "Prints each task's metrics, and writes DIR/results.h5.",
                                "sparsedist eval run/model.h5 test.csv");
    flags.add_option("DATA", options.data, "Labelled files (the job's own evaluation data)");
    flags.add_option("--out", options.out, "Where results go (eval beside the model)")
        ->type_name("DIR");
  }

  void add_predict() {
    auto [flags, options] =
        add("predict", "Write each task's prediction for each row", predict_command,
            "Keeps the input's order. The input needs no label.",
            "sparsedist predict run/model.h5 new.csv --out predictions.csv --copy user");
    flags.add_option("DATA", options.data, "Files like those it was trained on")->required();
    add_file_out(flags, options, "FILE", "A .csv or .h5 file")->required();
    add_repeated(flags, "--copy", options.copy,
                 "Copy an input column to the output; may be repeated")
        ->type_name("COLUMN");
  }

  void add_recommend() {
    auto [flags, options] =
        add("recommend", "Write the best items for each user", recommend_command,
            "Ranks the model's whole catalogue, less what DATA shows for that user.",
            "sparsedist recommend run/model.h5 events.csv --k 10 --out best.csv");
    flags.add_option("DATA", options.data, "Events like those it was trained on")->required();
    flags.add_option("--k", options.k, "How many items each user gets (10)")
        ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 62).description(""))
        ->type_name("N");
    add_file_out(flags, options, "FILE", "A .csv or .h5 file")->required();
    flags.add_flag("--keep-seen", options.keep_seen, "Also rank the items that a user has had");
  }

  void add_vectors() {
    auto [flags, options] = add("vectors", "Write a table's vector for each id", vectors_command,
                                "Reads the ids as training did.",
                                "sparsedist vectors run/model.h5 user users.txt --out users.csv");
    flags.add_option("TABLE", options.table, "One of its tables")->required();
    flags.add_option("IDS", options.ids, "A text file with one raw id a line")->required();
    add_file_out(flags, options, "FILE", "A .csv or .h5 file")->required();
  }

  void add_prune() {
    auto [flags, options] =
        add("prune", "Shrink a model's tables for inference", prune_command,
            "Keeps the most useful rows of all tables together. The input is not altered.",
            "sparsedist prune run/model.h5 --keep 0.1 --quantize int8 --eval --out small.h5");
    flags.add_option("--keep", options.keep, "The share of all tables' rows to keep")
        ->type_name("FRACTION");
    flags.add_option("--bytes", options.bytes, "Or the output's size, as in 500MB or 1.5GiB")
        ->transform(in_bytes())
        ->type_name("SIZE");
    flags.add_option("--quantize", options.quantize, "Store the rows in fewer bits")
        ->check(CLI::IsMember({"int8", "int4"}))
        ->type_name("int8|int4");
    flags.add_flag("--eval", options.eval, "Print the quality before and after");
    add_file_out(flags, options, "FILE", "The smaller model")->required();
  }

  void add_export() {
    auto [flags, options] =
        add("export", "Write a model as ONNX", export_command,
            "The file takes raw values, and holds the transforms, the tables and the layers.\n"
            "Large tables go beside it, and so do a retrieval model's items.",
            "sparsedist export run/model.h5 --out model.onnx");
    add_file_out(flags, options, "FILE.onnx", "The model")->required();
  }

  void add_keys() {
    auto [flags, options] = add("keys", "List a job's keys", keys_command,
                                "Prints each key's meaning and default, as a Markdown table.",
                                "sparsedist keys holdout");
    flags.add_option("PART", options.part, "Only the keys that hold this text");
  }

  void add_plan() {
    auto [flags, options] =
        add("plan", "Place a job's tables, and predict each rank's load", plan_command,
            "It needs none of those ranks to run. Exits with 2 when nothing fits.",
            "sparsedist plan job.yaml --ranks 16 --ranks-per-node 4 --device gpu --memory 80GiB");
    flags.add_option("--ranks", options.ranks, "How many ranks to plan for (1)")
        ->check(CLI::Range(1, 1 << 16));
    flags.add_option("--ranks-per-node", options.ranks_per_node, "How many share a node (all)")
        ->check(CLI::Range(1, 1 << 16));
    flags.add_option("--memory", options.memory, "Of each rank, such as 80GiB (no limit)")
        ->transform(in_bytes())
        ->check(CLI::Range(1.0, 1e18).description(""))
        ->type_name("SIZE");
    flags.add_option("--device", options.device, "What the ranks run on (this build's kind)")
        ->check(CLI::IsMember({"cpu", "gpu"}))
        ->type_name("cpu|gpu");
    flags.add_flag("--no-data", options.no_data, "Take each bag to hold one id, and read no data");
    add_file_out(flags, options, "PLAN.yaml", "Save the plan, for a job's plan key");
  }

  void add_bench() {
    auto [flags, options] = add(
        "bench", "Compare the speed of a job's variants", bench_command,
        "Times every combination of the values, prints a row for each, and writes DIR/bench.h5.",
        "mpirun -n 2 sparsedist bench job.yaml --vary pipeline.schedule=base,sparse_dist");
    add_repeated(flags, "--vary", options.vary, "Run with each of these values; may be repeated")
        ->type_name("KEY=A,B");
    flags.add_option("--out", options.out, "Where bench.h5 goes (runs/JOB-bench)")
        ->type_name("DIR");
    flags.add_option("--warmup", options.warmup, "Untimed steps before each run (5)")
        ->check(CLI::Range(0, 1'000'000));
    flags.add_option("--steps", options.steps, "Timed steps of each run (20)")
        ->check(CLI::Range(1, 1'000'000));
    flags.add_option("--repeats", options.repeats, "Runs of each combination (3)")
        ->check(CLI::Range(1, 1000));
  }

  void add_convert() {
    auto [flags, options] =
        add("convert", "Convert a job's data to HDF5", convert_command,
            "Training converts its input on first use; this does it beforehand.",
            "mpirun -n 4 sparsedist convert job.yaml --out clicks.h5");
    add_file_out(flags, options, "FILE.h5", "One data set of all data.train (fill the cache)");
  }

  void add_init() {
    auto [flags, options] = add(
        "init", "Print a job file that fits the data", init_command,
        "Guesses each column's role from all over the data, and gives its reasons in comments.\n"
        "With --user and --item the job recommends items: by each user's sequence under --time,\n"
        "and otherwise by two towers. With a target too, it predicts that from the user's past.",
        "sparsedist init clicks.csv --label clicked > job.yaml\n"
        "  sparsedist init views.csv --user user --item film --time seen_at > job.yaml");
    flags.add_option("DATA", options.data, "Text, JSON Lines or Parquet files, or globs in quotes")
        ->required();
    const auto add_target = [&app = flags](const char* name, auto& columns, const char* summary) {
      add_repeated(app, name, columns, summary)->type_name("COLUMN");
    };
    add_target("--label", options.labels, "A label to predict; these three may be repeated");
    add_target("--regress", options.regressed, "A number to predict");
    add_target("--classify", options.classified, "A column whose every value is a class");
    const auto add_list = [&app = flags](const char* name, auto& columns, const char* summary) {
      add_repeated(app, name, columns, summary)->type_name("A,B,...")->delimiter(',');
    };
    add_list("--ids", options.ids, "Columns to take as ids");
    add_list("--dense", options.dense, "Columns to take as numbers");
    add_list("--drop", options.drop, "Columns to leave out");
    add_list("--columns", options.columns, "The names, for a file with no header");
    flags.add_option("--user", options.user, "In a log of events, the column of who acted")
        ->type_name("COLUMN");
    flags.add_option("--item", options.item, "In a log of events, the column of what they chose")
        ->type_name("COLUMN");
    flags
        .add_option("--time", options.time,
                    "The column that orders the rows (guessed, if there is a target)")
        ->type_name("COLUMN");
    add_repeated(flags, "--positive", options.positive,
                 "The label's value to predict; may be repeated")
        ->type_name("VALUE");
    add_repeated(flags, "--set", options.settings,
                 "A key of the job, as in data.encoding=cp1252; may be repeated")
        ->type_name("KEY=VALUE");
  }

  void add_show() {
    auto [flags, options] =
        add("show", "Summarise results, a model or a data set", show_command,
            "For a model, it also verifies every checksum.", "sparsedist show run/results.h5");
    flags.add_option("FILE", options.file, "An HDF5 file of sparsedist's")->required();
  }

  CLI::App app_{
      "Trains click and recommendation models whose tables span many devices.\n"
      "Run it alone, or under mpirun or srun.",
      "sparsedist"};
  std::function<Status(World&)> chosen_;
  std::string mistake_;
};

}  // namespace
}  // namespace sparsedist

int main(int argc, char** argv) {
  using namespace sparsedist;
  handle_signals();

  CommandLine command_line;
  if (!command_line.parse(argc, argv)) return 0;
  World world;
  world.on_abort(remove_own_drafts);
  try {
    return static_cast<int>(command_line.run(world));
  } catch (const std::exception& error) {
    world.fail(error);
  }
}
