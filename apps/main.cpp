// The command line. This is the only file that includes CLI11.

#include <CLI/CLI.hpp>
#include <csignal>
#include <functional>

#include "apps/commands.hpp"
#include "apps/stopping.hpp"

namespace sparsedist {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("sparsedist ") + SPARSEDIST_VERSION);
    app_.require_subcommand(0, 1);
    add_train();
    add_eval();
    add_predict();
    add_prune();
    add_vectors();
    add_plan();
    add_bench();
    add_convert();
    add_init();
    add_show();
    add("doctor", "Check the ranks, their devices and the network", doctor_command);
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
                                     Status (*command)(World&, const Options&)) {
    const auto options = std::make_shared<Options>();
    CLI::App& flags = *app_.add_subcommand(name, summary);
    flags.callback([=, this] { chosen_ = [=](World& world) { return command(world, *options); }; });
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

  static void add_settings(CLI::App& flags, std::vector<std::string>& settings) {
    add_repeated(flags, "--set", settings, "Override a key of the job; the value is YAML")
        ->type_name("KEY=VALUE");
  }

  void add_train() {
    auto [flags, options] = add("train", "Train a model", train_command);
    flags.add_option("JOB", options.job, "The job file")->required();
    flags.add_option("--out", options.out, "Where results go (runs/JOB)")->type_name("DIR");
    auto* resume = flags.add_flag("--resume", options.resume, "Continue the run in DIR, if any");
    flags.add_flag("--overwrite", options.overwrite, "Replace the run in DIR")->excludes(resume);
    add_settings(flags, options.settings);
  }

  void add_eval() {
    auto [flags, options] = add("eval", "Measure a model's quality", eval_command);
    flags.add_option("MODEL", options.model, "A model.h5")->required();
    flags.add_option("DATA", options.data, "Labelled files (the job's own evaluation data)");
    flags.add_option("--out", options.out, "Where results go (eval beside the model)")
        ->type_name("DIR");
    add_settings(flags, options.settings);
  }

  void add_predict() {
    auto [flags, options] = add("predict", "Write a probability for each row", predict_command);
    flags.add_option("MODEL", options.model, "A model.h5")->required();
    flags.add_option("DATA", options.data, "Files like those it was trained on")->required();
    flags.add_option("--out", options.out, "A .csv or .h5 file")->type_name("FILE")->required();
    add_repeated(flags, "--copy", options.copy, "Copy an input column to the output")
        ->type_name("COLUMN");
    add_settings(flags, options.settings);
  }

  void add_vectors() {
    auto [flags, options] = add("vectors", "Write a table's vector for each id", vectors_command);
    flags.add_option("MODEL", options.model, "A model.h5")->required();
    flags.add_option("TABLE", options.table, "One of its tables")->required();
    flags.add_option("IDS", options.ids, "A text file with one raw id a line")->required();
    flags.add_option("--out", options.out, "A .csv or .h5 file")->type_name("FILE")->required();
    add_settings(flags, options.settings);
  }

  void add_prune() {
    auto [flags, options] = add("prune", "Shrink a model's tables for inference", prune_command);
    flags.add_option("MODEL", options.model, "A model.h5")->required();
    flags.add_option("--keep", options.keep, "The share of all tables' rows to keep")
        ->type_name("FRACTION");
    flags.add_option("--bytes", options.bytes, "Or the output's size, as in 500MB or 1.5GiB")
        ->transform(in_bytes())
        ->type_name("SIZE");
    flags.add_option("--quantize", options.quantize, "Store the rows in fewer bits")
        ->check(CLI::IsMember({"int8", "int4"}));
    flags.add_flag("--eval", options.eval, "Print the quality before and after");
    flags.add_option("--out", options.out, "The smaller model")->type_name("FILE")->required();
    add_settings(flags, options.settings);
  }

  void add_plan() {
    auto [flags, options] =
        add("plan", "Place a job's tables, and predict each rank's load", plan_command);
    flags.add_option("JOB", options.job, "The job file")->required();
    flags.add_option("--ranks", options.ranks, "How many ranks to plan for (1)")
        ->check(CLI::Range(1, 1 << 16));
    flags.add_option("--ranks-per-node", options.ranks_per_node, "How many share a node (all)")
        ->check(CLI::Range(1, 1 << 16));
    flags.add_option("--memory", options.memory, "Of each rank, such as 80GiB (no limit)")
        ->transform(in_bytes())
        ->check(CLI::Range(1.0, 1e18).description(""))
        ->type_name("SIZE");
    flags.add_option("--device", options.device, "What the ranks run on (this build's kind)")
        ->check(CLI::IsMember({"cpu", "gpu"}));
    flags.add_flag("--no-data", options.no_data, "Take each bag to hold one id, and read no data");
    flags.add_option("--out", options.out, "Save the plan, for a job's plan key")
        ->type_name("PLAN.yaml");
    add_settings(flags, options.settings);
  }

  void add_bench() {
    auto [flags, options] = add("bench", "Compare the speed of a job's variants", bench_command);
    flags.add_option("JOB", options.job, "The job file")->required();
    add_repeated(flags, "--vary", options.vary, "Run with each of these values of a key")
        ->type_name("KEY=A,B");
    flags.add_option("--out", options.out, "Where bench.h5 goes (runs/JOB-bench)")
        ->type_name("DIR");
    flags.add_option("--warmup", options.warmup, "Untimed steps before each run (5)")
        ->check(CLI::Range(0, 1'000'000));
    flags.add_option("--steps", options.steps, "Timed steps of each run (20)")
        ->check(CLI::Range(1, 1'000'000));
    flags.add_option("--repeats", options.repeats, "Runs of each combination (3)")
        ->check(CLI::Range(1, 1000));
    add_settings(flags, options.settings);
  }

  void add_convert() {
    auto [flags, options] = add("convert", "Convert a job's data to HDF5", convert_command);
    flags.add_option("JOB", options.job, "The job file")->required();
    flags.add_option("--out", options.out, "One data set of all data.train (fill the cache)")
        ->type_name("FILE.h5");
    add_settings(flags, options.settings);
  }

  void add_init() {
    auto [flags, options] = add("init", "Print a job file that fits the data", init_command);
    flags.add_option("DATA", options.data, "A text file, or a glob in quotes")->required();
    flags.add_option("--label", options.label, "The column to predict")
        ->type_name("COLUMN")
        ->required();
    flags.add_option("--columns", options.columns, "The names, for a file with no header")
        ->type_name("A,B,...")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void add_show() {
    auto [flags, options] = add("show", "Summarise results, a model or a data set", show_command);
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
  stop_on_signal(SIGUSR1);        // early, since it would otherwise kill a rank that is starting
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes then gives an error that can be reported

  CommandLine command_line;
  if (!command_line.parse(argc, argv)) return 0;
  World world;
  try {
    return static_cast<int>(command_line.run(world));
  } catch (const std::exception& error) {
    world.fail(error);
  }
}
