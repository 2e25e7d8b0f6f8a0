#include <sparsedist/pipeline.hpp>

#include "apps/library/recording.hpp"
#include "apps/library/world_state.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/run.hpp"
#include "apps/run/run_recorder.hpp"
#include "io/job/changes.hpp"
#include "io/results/results.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist::v1 {
namespace {

std::filesystem::path default_cache(const PipelineOptions& options) {
  return default_run_folder(options.job) / "cache";
}

Job job_with(const PipelineOptions& options, const std::string& model) {
  std::vector<std::string> settings = options.settings;
  settings.push_back("model=" + model);
  return load_job(options.job, settings);
}

bool lacks_classes(const TaskSpec& task) {
  return task.type == TaskType::multiclass && task.classes.empty();
}

/// As the model will see it. Classes and quantiles decide widths, and only the data has those. It
/// also tells which columns are the items'.
Schema schema_for_model(sparsedist::World& world, const PipelineOptions& options,
                        const DataSpec& data) {
  Schema declared = declared_schema(data);
  if (std::ranges::none_of(declared.tasks, lacks_classes) &&
      (!declared.retrieval() || data.of_item) &&
      std::ranges::count(declared.dense, DenseTransform::quantile, &DenseColumn::transform) == 0) {
    return declared;
  }
  Job job = job_with(options, "{type: custom, graph: {untraced: {op: dense}}}");
  DataOptions reading{.default_cache = default_cache(options)};
  if (!job.train.init_from.empty()) {
    const Start start(Start::init_from, job.train.init_from);
    follow_reading(job, start.stored);
    if (start.stored.data.of_item && !job.train.init_partly)
      set_item_columns(job, *start.stored.data.of_item);
    reading.fitted = start.file->header().fitted;
    for (TargetSpec& target : job.data.targets) {
      for (const TargetSpec& stored : start.stored.data.targets) {
        if (lacks_classes(target.task) && stored.task.name == target.task.name)
          target.task.classes = stored.task.classes;
      }
    }
  }
  world.set_timeout(std::chrono::duration<double>(job.train.timeout));
  return open_data(world, job.data, reading).schema;
}

Job job_with_model(sparsedist::World& world, const PipelineOptions& options) {
  if (!options.model) return load_job(options.job, options.settings);
  const Job inputs = load_inputs(options.job, options.settings);
  const Yaml traced = Recording::of_model(
      options.model, schema_for_model(world, options, inputs.data), inputs.tables);
  Job job = job_with(options, to_yaml(traced, true));
  for (NodeSpec& node : job.model.graph) node.place.clear();  // nobody typed a --set
  return job;
}

TaskMetrics task_metrics(const Figures& of) {
  using enum Metric;
  return {of.samples, of[loss],        of[auc],      of[gauc], of[logloss],
          of[ne],     of[calibration], of[accuracy], of[rmse], of[mae]};
}

std::uint64_t name_hash(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

const TaskMetrics& MetricsByTask::at(std::string_view name) const {
  static_assert(std::tuple_size_v<decltype(entries_)> > most_tasks);
  for (std::size_t t = 0; t < size_; ++t) {
    if (entries_[t].name_hash == name_hash(name)) return entries_[t].metrics;
  }
  throw InputError("no task is named '{}'", name);
}

const RankingMetrics& MetricsByCutoff::at(int k) const {
  const auto* found = std::ranges::find(entries_, k, &RankingMetrics::k);
  if (k <= 0 || found == entries_.end()) throw InputError("{} is no cut-off of metrics.k", k);
  return *found;
}

struct Pipeline::State {
  State(sparsedist::World& world, PipelineOptions chosen)
      : options(std::move(chosen)), job(job_with_model(world, options)), session(world, job) {
    session.table_folder = default_run_folder(options.job) / "tables";
    const Start start = Start::of_training(job);
    data = start.open_training_data(session, job, default_cache(options));
    run.emplace(session, job, data, start)
        .begin_training(run_length(job, data), [this](const auto& done, double seconds) {
          own_steps.add(done, seconds);
          report(done);
        });
  }

  void report(const sparsedist::StepReport& done) {
    if (!options.on_step) return;
    is_reporting = true;
    options.on_step(
        {done.step, done.global_samples, done.loss, done.batch.samples, done.local_loss});
    is_reporting = false;
  }

  Run& idle_run() {
    if (is_reporting) throw Error("a Pipeline cannot be used within on_step, nor after that threw");
    return *run;
  }

  PipelineOptions options;
  Job job;
  Session session;
  Data data;
  bool is_reporting = false;
  OwnSteps own_steps;
  std::optional<Run> run;
};

Pipeline::Pipeline(World& world, PipelineOptions options) : world_(world) {
  if (world.state_.pipeline) throw Error("a process can have one Pipeline at a time");
  state_ = std::make_unique<State>(world.state_.world, std::move(options));
  world.state_.pipeline = this;
}

Pipeline::~Pipeline() { world_.state_.pipeline = nullptr; }

bool Pipeline::step() { return state_->idle_run().step(); }
void Pipeline::flush() { state_->idle_run().flush(); }

Metrics Pipeline::evaluate() {
  if (state_->data.eval_samples == 0) {
    throw InputError("{}: nothing to evaluate on; give data.eval or data.holdout",
                     state_->options.job.string());
  }
  const Evaluation found = state_->idle_run().evaluate();
  EvalRows& evals = state_->run->header.history.evals;
  const std::int64_t step = state_->run->model().steps();
  if (!evals.step.empty() && evals.step.back() == step) evals.drop_last();
  evals.add(step, found);
  evals.keep_details_of(std::nullopt);
  const TaskMetrics first = task_metrics(found.of_first_binary_task());
  Metrics all{found.samples, first.auc, first.logloss, first.ne, first.calibration, found.loss};
  for (const TaskEvaluation& task : found.tasks)
    all.tasks.entries_.at(all.tasks.size_++) = {name_hash(task.name), task_metrics(task.figures)};
  if (const RetrievalSpec* retrieval = state_->data.schema.retrieval()) {
    using enum Metric;
    const Figures& of = found.tasks[0].figures;
    for (std::size_t i = 0; const int k : retrieval->cutoffs) {
      all.ranking.entries_.at(i) = {k, of[{hit, k}], of[{recall, k}], of[{ndcg, k}]};
      all.popular.entries_.at(i++) = {k, of[{popular_hit, k}], of[{popular_recall, k}],
                                      of[{popular_ndcg, k}]};
    }
  }
  return all;
}

void Pipeline::save(const std::filesystem::path& file) {
  flush();
  if (world_.rank() == 0) {
    create_folder(file.parent_path());
    remove_dead_drafts(file.parent_path());
  }
  state_->run->save(file);
}

void Pipeline::write_results(const std::filesystem::path& file) {
  Run& run = state_->idle_run();
  sparsedist::World& world = run.session.world();
  run.gather_events();
  const std::vector<Record> ranks = sparsedist::run_on_ranks(
      world, [&] { return state_->own_steps.record(world, run.pipeline().timeline()); });
  if (world.is_root()) {
    Record attributes = run.attributes("train");
    attributes["status"] = run.model().steps() < run_length(run.job, run.data) ? "stopped" : "done";
    create_folder(file.parent_path());
    sparsedist::write_results(file, {attributes, run.header.job, run.header.history, ranks});
  }
  world.barrier();
}

}  // namespace sparsedist::v1
