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

std::vector<std::string> files_read(const PredictOptions& options, const Job& job) {
  std::vector<std::string> paths = {options.model};
  for (const Input& input : find_inputs(job.data, job.data.eval)) paths.push_back(input.path);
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
  check_prediction_output(options.out, options.copy);
  const Start start(Start::inference, options.model);
  const ModelFile& file = *start.file;
  const Job job = start.job_with(options.settings, options.data);
  if (world.is_root()) {
    std::vector<std::string> copyable = options.copy;
    for (const FeatureSpec& feature : job.data.features) copyable.push_back(feature.column);
    prepare_output(options.out, OutputKind::predictions, options.overwrite,
                   files_read(options, job), copyable);
  }

  Session session(world, job);
  const ScratchFolder cache(world, options.out);
  const Data data = session.open(
      job.data, {DataUse::prediction, cache.path(), file.header().fitted, options.copy});
  Run run(session, job, data, start);

  std::unique_ptr<PredictionWriter> writer;
  if (world.is_root()) {
    writer = make_prediction_writer(options.out, data.eval_samples, options.copy);
  }
  std::int64_t written = 0, guarded = 0;
  const auto write_batch = [&](const std::vector<float>& probabilities) {
    std::vector<std::vector<std::string>> cells;
    for (std::size_t column = 0; column < options.copy.size(); ++column) {
      cells.push_back(copied_cells(data, column, written, std::ssize(probabilities)));
      guarded += std::ranges::count_if(cells.back(), looks_like_formula);
    }
    writer->append(probabilities, cells);
    written += std::ssize(probabilities);
  };

  run.predict(write_batch);
  if (writer) writer->commit();
  say(world, fmt::format("{} predictions: {}", written, options.out));
  report_untrained_ids(run);
  if (options.out.ends_with(".csv")) report_guarded_cells(world, guarded);
  return Status::done;
}

}  // namespace sparsedist
