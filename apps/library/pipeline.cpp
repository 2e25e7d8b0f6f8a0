#include <sparsedist/pipeline.hpp>

#include "apps/library/recording.hpp"
#include "apps/library/world_state.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/stored_model.hpp"
#include "apps/run/trainer.hpp"
#include "io/job/changes.hpp"

namespace sparsedist::v1 {
namespace {

/// A model function needs the data's schema, and so a job. Until then any valid model will do.
constexpr const char* model_to_come = "{top: [1]}";

Job job_with_model(const PipelineOptions& options, const std::string& model) {
  std::vector<std::string> settings = options.settings;
  if (options.model) settings.push_back("model=" + model);
  return load_job(options.job, settings);
}

}  // namespace

struct Pipeline::State {
  State(sparsedist::World& world, PipelineOptions chosen)
      : options(std::move(chosen)),
        job(job_with_model(options, model_to_come)),
        session(world, job) {
    std::optional<ModelFile> origin;
    DataOptions reading{.default_cache = default_run_folder(options.job) / "cache"};
    if (!job.train.init_from.empty()) {
      origin.emplace(job.train.init_from).refuse_compact("training needs the full model");
      reading.fitted = origin->header().dense;
      follow_reading(job, stored_job(*origin));
    }
    data = session.open(reading);
    if (options.model) {
      const Yaml traced = Recording::of_model(options.model, data.schema, job.tables);
      job = job_with_model(options, to_yaml(traced, true));
      for (NodeSpec& node : job.model.graph) node.place.clear();  // nobody typed a --set
    }
    if (origin) follow_reading(job, stored_job(*origin));
    set_id_reading(job, data.id_kinds, data.normalizes);
    build_model(origin);
    start_pipeline();
  }

  void build_model(const std::optional<ModelFile>& origin) {
    if (origin) check_same_model(job, stored_job(*origin), origin->name());
    model = session.build(session.trace(data),
                          {.optimizers = job.optimizers,
                           .initialize = !origin,
                           .initial_seed = initial_seed(job, origin ? &*origin : nullptr)});
    if (origin) load_state(session, *origin, *model, 0);
    history.plan = PlanRows::of(*model);
  }

  void start_pipeline() {
    batches = training_batches(data, {job.train.batch, job.train.seed, 0, run_length(job, data)});
    pipeline.emplace(
        *model, *batches,
        sparsedist::PipelineOptions{.schedule = job.pipeline.schedule,
                                    .stale_after = job.pipeline.stale_after,
                                    .on_step = [this](const auto& report) { on_step(report); },
                                    .events = &session.log()});
    last_step_end = elapsed_seconds();
  }

  void on_step(const sparsedist::StepReport& report) {
    const double now = elapsed_seconds();
    history.steps.loss.push_back(report.loss);
    history.steps.samples.push_back(report.global_samples);
    history.steps.seconds.push_back(now - std::exchange(last_step_end, now));
    session.log().set_step(report.step + 1);
    if (!options.on_step) return;
    is_reporting = true;
    options.on_step(
        {report.step, report.global_samples, report.loss, report.batch.samples, report.local_loss});
    is_reporting = false;
  }

  sparsedist::Pipeline& idle_pipeline() {
    if (is_reporting) throw Error("a Pipeline cannot be used within on_step, nor after that threw");
    return *pipeline;
  }

  PipelineOptions options;
  Job job;
  Session session;
  Data data;
  std::unique_ptr<Model> model;
  History history;
  double last_step_end = 0;
  bool is_reporting = false;
  std::unique_ptr<BatchSource> batches;
  std::optional<sparsedist::Pipeline> pipeline;
};

Pipeline::Pipeline(World& world, PipelineOptions options) : world_(world) {
  if (world.state_.pipeline) throw Error("a process can have one Pipeline at a time");
  state_ = std::make_unique<State>(world.state_.world, std::move(options));
  world.state_.pipeline = this;
}

Pipeline::~Pipeline() { world_.state_.pipeline = nullptr; }

bool Pipeline::step() { return state_->idle_pipeline().step(); }
void Pipeline::flush() { state_->idle_pipeline().flush(); }

Metrics Pipeline::evaluate() {
  State& state = *state_;
  if (state.data.eval_samples == 0) {
    throw InputError("{}: nothing to evaluate on; give data.eval or data.holdout",
                     state.options.job.string());
  }
  flush();
  const ClickMetrics found = state.session.evaluate(*state.model, state.data);
  state.last_step_end = elapsed_seconds();
  return {found.samples, found.auc, found.logloss, found.ne, found.calibration};
}

void Pipeline::save(const std::filesystem::path& file) {
  State& state = *state_;
  sparsedist::World& world = state.session.world();
  flush();
  state.session.unsaved_events().gather_into(world, state.history.events);
  if (world.is_root()) {
    create_folder(file.parent_path());
    remove_dead_drafts(file.parent_path());
  }
  save_model(world, file,
             {.job = to_yaml(state.job.as_run),
              .steps = state.model->steps(),
              .updates = state.model->updates(),
              .world_size = world.size(),
              .train_samples = state.data.train_samples,
              .fingerprint = state.data.fingerprint,
              .dense = state.data.schema.dense,
              .history = state.history,
              .initial_seed = state.model->options().initial_seed},
             state.model->state());
  state.last_step_end = elapsed_seconds();
}

}  // namespace sparsedist::v1
