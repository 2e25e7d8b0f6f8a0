#include "apps/run/run.hpp"

#include <algorithm>
#include <cmath>

#include "apps/run/console.hpp"
#include "apps/run/first_weights.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/stopping.hpp"
#include "io/data/text.hpp"
#include "io/hdf5/shape.hpp"
#include "io/model/compact_specs.hpp"
#include "io/model/growth.hpp"
#include "lib/pipeline/evaluate.hpp"
#include "lib/pipeline/recommend.hpp"

namespace sparsedist {
namespace {

std::optional<ShardingPlan> reusable_plan(const World& world, const Job& job, const Start& start) {
  if (start.kind != Start::resume || !job.plan.empty()) return std::nullopt;
  const ModelHeader& saved = start.file->header();
  const auto shape = [](const TableSpec& table) { return std::pair(table.sharding, table.rows); };
  const bool is_alike = saved.world_size == world.size() &&
                        std::ranges::equal(job.tables, start.stored.tables, {}, shape, shape);
  return is_alike ? saved.history.plan.to_plan() : std::optional<ShardingPlan>();
}

void tell_of_moved_tables(const World& world, std::span<const TableSpec> asked, const Graph& graph,
                          const std::filesystem::path& folder) {
  for (std::size_t t = 0; t < asked.size(); ++t) {
    const TableSpec& table = graph.tables[t];
    if (!table.is_cached() || asked[t].is_cached()) continue;
    say(world,
        fmt::format("note: table {} does not fit the device, so it is kept {}, behind a cache",
                    in_quotes(table.name),
                    table.store == Store::host ? "on the host" : "in " + folder.string()));
  }
}

/// With what depends on the length of an epoch.
Optimizers optimizers_of(const Job& job, const Data& data) {
  Optimizers all = job.optimizers;
  all.steps_per_epoch = steps_per_epoch(data.train_samples, job.train.batch);
  if (all.decay && all.decay->share > 0) {
    const double length = std::min(job.train.epochs * all.steps_per_epoch, 0x1p53);
    all.decay->steps = std::llround(std::ceil(all.decay->share * length));
    all.decay->start = std::llround(length) - all.decay->steps + 1;
  }
  return all;
}

}  // namespace

std::int64_t run_length(const Job& job, const Data& data) {
  const double epochs = job.train.epochs;  // in reals, since the product may be absurd
  const double steps = epochs * steps_per_epoch(data.train_samples, job.train.batch);
  const auto length = static_cast<std::int64_t>(std::min(steps, 0x1p53));
  return std::min(length, job.train.steps.value_or(length));
}

Run::Run(Session& on, const Job& described, const Data& opened, const Start& start)
    : session(on), job(described), data(opened) {
  build(start);
  give_first_weights(session, job, start, *model_);
  if (start.kind == Start::resume) header = start.file->header();
  header.job = to_yaml(job.as_run);
  header.world_size = session.world().size();
  header.train_samples = data.train_samples;
  header.fingerprint = data.fingerprint;
  header.fitted = data.schema;
  if (start.file) {
    header.initial_seed = start.file->header().initial_seed;
  } else if (job.optimizers.tables.lr > 0) {
    header.initial_seed = job.train.seed;
  }
  header.starts = StartRows::of(model_->graph().tables, model_->starts(), header.initial_seed);
  header.history.plan = PlanRows::of(*model_);
}

void Run::build(const Start& start) {
  World& world = session.world();
  ModelOptions options{job.train.seed, job.train.precision, {}, needs_random_start(job, start)};
  if (start.kind != Start::inference) {
    options.optimizers = optimizers_of(job, data);
    options.precision = session.training_precision(job);
  }
  options.disk_folder = job.storage_folder.empty() ? session.table_folder : job.storage_folder;
  Graph graph = trace_job(job, data);
  if (start.file) keep_partitions(graph.tables, *start.file);
  if (start.file && start.file->header().compact_bits) make_compact(graph.tables, *start.file);

  auto plan = reusable_plan(world, job, start);
  session.log().scope({"setup"}, [&](Fields& fields) {
    fields = {{"model", name_of(job.model.type)}, {"saved_plan", plan.has_value()}};
    const std::vector<TableSpec> asked = graph.tables;
    const Cluster cluster = Cluster::of(world);
    const Workload work = workload_of(job, graph, options.optimizers, cluster, options.precision);
    if (!plan) plan = plan_for(job, work, cluster);
    tell_of_moved_tables(world, asked, graph, options.disk_folder);
    world.enter_phase("building the model");
    model_ = std::make_unique<Model>(world, session.transport(), std::move(graph), *plan, options);
  });
}

void Run::begin_training(std::int64_t end_step, OnStep on_step) {
  // So that a step allocates nothing.
  StepRows& rows = header.history.steps;
  const std::size_t room =
      rows.loss.size() + std::min<std::size_t>(end_step - model_->steps(), 1 << 22);
  rows.loss.reserve(room), rows.samples.reserve(room), rows.seconds.reserve(room);
  const auto record = [this, &rows, on_step = std::move(on_step)](const StepReport& report) {
    const double now = elapsed_seconds();
    const double seconds = now - *std::exchange(last_step_end_, now);
    rows.loss.push_back(report.loss);
    rows.samples.push_back(report.global_samples);
    rows.seconds.push_back(seconds);
    session.log().set_step(report.step + 1);
    on_step(report, seconds);
  };
  batches_ = training_batches(data, {job.train.batch, job.train.seed, model_->steps(), end_step});
  const auto& [schedule, stale_after, trace] = job.pipeline;
  pipeline_.emplace(*model_, *batches_,
                    PipelineOptions{schedule, stale_after, trace, record, &session.log()});
}

bool Run::step() {
  if (!last_step_end_) last_step_end_ = elapsed_seconds();
  return pipeline_->step();
}

void Run::flush() {
  if (pipeline_) pipeline_->flush();
  last_step_end_.reset();
}

Evaluation Run::evaluate(std::int64_t max_samples) {
  flush();
  std::int64_t batch = job.train.batch;
  if (const RetrievalSpec* retrieval = data.schema.retrieval())
    batch = users_at_once(batch, std::ranges::max(retrieval->cutoffs));
  const auto batches = evaluation_batches(data, {batch, max_samples});
  EvaluationCells cells(data);
  Evaluation found = sparsedist::evaluate(
      *model_, *batches,
      {job.data.group_by, job.data.segments, std::bind_front(&EvaluationCells::read, &cells)});
  for (const std::string& warning : warnings_about(found)) {
    if (warnings_.insert(warning).second) warn(session.world(), warning);
  }
  return found;
}

void Run::predict(const std::function<void(const std::vector<double>&)>& write) {
  flush();
  sparsedist::predict(*model_, *evaluation_batches(data, {job.train.batch}), write);
}

void Run::save(const std::filesystem::path& path, const ArrayWriter::BeforeCommit& before_commit) {
  gather_events();
  header.steps = model_->steps();
  header.updates = model_->updates();
  session.log().scope({"save", "", {{"path", path.string()}}}, [&](Fields&) {
    save_model(session.world(), path, header, model_->state(), before_commit);
  });
}

void Run::gather_events() {
  flush();
  session.unsaved_events().gather_into(session.world(), header.history.events);
}

std::int64_t Run::state_bytes(bool with_training_state) {
  std::int64_t bytes = 0;
  for (const StateArray& array : model_->state()) {
    if (array.is_training_state && !with_training_state) continue;
    bytes += element_bytes(array.type) * array.shape[0] * h5::row_length(array.shape);
  }
  return bytes;
}

Record Run::attributes(const char* command) {
  Record all = session.attributes(command);
  all["model"] = name_of(job.model.type);
  all["model_bytes"] = state_bytes(false);
  return all;
}

}  // namespace sparsedist
