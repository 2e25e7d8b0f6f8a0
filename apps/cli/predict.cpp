#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/run.hpp"
#include "io/data/read/input.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/data/text.hpp"
#include "io/results/csv.hpp"
#include "io/results/predictions.hpp"

namespace sparsedist {
namespace {

/// With those that the model learned from, whose columns may be named just as its predictions are.
std::vector<std::string> input_files(const PredictOptions& options, const Job& job,
                                     const Job& stored) {
  std::vector<std::string> paths = {options.model};
  for (const Input& input : find_inputs(job.data, job.data.eval)) paths.push_back(input.path);
  if (options.overwrite) return paths;
  for (const auto* inputs : {&stored.data.train, &stored.data.eval}) {
    for (const InputSpec& input : *inputs) paths.push_back(input.path);
  }
  return paths;
}

void report_untrained_ids(Run& run) {
  const Session& session = run.session;
  Model& model = run.model();
  const auto trained = model.trained_rows();
  if (!trained) return;
  const std::vector<std::uint64_t> dropped = trained->dropped_ids(session.world());
  for (std::size_t t = 0; t < dropped.size(); ++t) {
    const std::string& name = model.graph().tables[t].name;
    if (dropped[t] == 0 || std::ranges::count(run.job.tables, name, &TableSpec::name) == 0)
      continue;
    say(session.world(),
        fmt::format("table {}: {} id(s) that training never saw were read as missing",
                    in_quotes(name), dropped[t]));
  }
}

}  // namespace

Status predict_command(World& world, const PredictOptions& options) {
  check_csv_or_hdf5(options.out);
  const Start start(Start::inference, options.model);
  const ModelFile& file = *start.file;
  const Job job = start.job_with(options.settings, options.data);
  const auto predicted = predicted_columns(declared_schema(job.data).tasks);
  check_prediction_names(predicted, options.copy);
  if (world.is_root()) {
    std::vector<std::string> copyable = options.copy;
    for (const FeatureSpec& feature : job.data.features) copyable.push_back(feature.column);
    prepare_output(options.out, OutputKind::predictions, options.overwrite,
                   input_files(options, job, start.stored), {copyable, predicted});
  }

  Session session(world, job);
  const ScratchFolder cache(world, options.out);
  session.table_folder = cache.path();
  const Data data = session.open(
      job.data, {DataUse::prediction, cache.path(), file.header().fitted, options.copy});
  Run run(session, job, data, start);

  std::unique_ptr<PredictionWriter> writer;
  if (world.is_root()) {
    writer = make_prediction_writer(options.out, data.eval_samples, predicted, options.copy);
  }
  std::int64_t written = 0, row_width = 0;
  for (const TaskSpec& task : data.schema.tasks) row_width += task.width();
  const auto write_batch = [&](const std::vector<double>& predictions) {
    const std::int64_t rows = std::ssize(predictions) / row_width;
    std::vector<std::vector<std::string>> cells(options.copy.size());
    for (std::size_t column = 0; column < cells.size(); ++column)
      cells[column] = copied_cells(data, column, written, rows);
    writer->append(rows, predictions, cells);
    written += rows;
  };

  run.predict(write_batch);
  if (writer) writer->commit();
  say(world, fmt::format("{} predictions: {}", written, options.out));
  report_untrained_ids(run);
  if (writer) report_guarded_cells(world, writer->guarded_cells());
  return Status::done;
}

}  // namespace sparsedist
