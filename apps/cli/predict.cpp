#include <algorithm>
#include <cmath>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/stored_model.hpp"
#include "io/data/read/input.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/data/text.hpp"
#include "io/results/csv.hpp"
#include "io/results/predictions.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

std::vector<std::string> files_read(const PredictOptions& options, const Job& job) {
  std::vector<std::string> paths = {options.model};
  for (const Input& input : find_inputs(job.data, job.data.eval)) paths.push_back(input.path);
  return paths;
}

/// The pipeline drains before each gather, so one gather serves many batches.
constexpr std::size_t batches_per_gather = 32;

using Probabilities = std::vector<float>;

Probabilities probabilities_of(std::span<const float> logits) {
  Probabilities probabilities;
  probabilities.reserve(logits.size());
  for (const double logit : logits)
    probabilities.push_back(static_cast<float>(1 / (1 + std::exp(-logit))));
  return probabilities;
}

/// Each batch whole, on rank 0. A batch's samples are in rank order, so in input order.
std::vector<Probabilities> gather_batches(World& world, std::vector<Probabilities> own) {
  std::vector<Probabilities> batches(world.is_root() ? own.size() : 0);
  for (const auto& parts : gather(world, std::move(own))) {
    for (std::size_t i = 0; i < batches.size(); ++i)
      batches[i].insert(batches[i].end(), parts[i].begin(), parts[i].end());
  }
  return batches;
}

void report_untrained_ids(const Session& session, Model& model) {
  const auto trained = model.trained_rows();
  if (!trained) return;
  const std::vector<std::uint64_t> dropped = trained->dropped_ids(session.world());
  for (std::size_t t = 0; t < dropped.size(); ++t) {
    const std::string& name = model.graph().tables[t].name;
    if (dropped[t] == 0 || std::ranges::count(session.job().tables, name, &TableSpec::name) == 0)
      continue;
    say(session.world(),
        fmt::format("table {}: {} id(s) that training never saw were read as missing",
                    in_quotes(name), dropped[t]));
  }
}

}  // namespace

Status predict_command(World& world, const PredictOptions& options) {
  check_prediction_output(options.out, options.copy);
  const ModelFile file(options.model);
  const Job job = job_of(file, options.settings, options.data);
  if (world.is_root()) {
    std::vector<std::string> copyable = options.copy;
    for (const FeatureSpec& feature : job.data.features) copyable.push_back(feature.column);
    prepare_output(options.out, OutputKind::predictions, options.overwrite,
                   files_read(options, job), copyable);
  }

  Session session(world, job);
  const ScratchFolder cache(world, options.out);
  const Data data =
      session.open({DataUse::prediction, cache.path(), file.header().dense, options.copy});
  const auto model = load_for_inference(session, file, data);

  std::unique_ptr<PredictionWriter> writer;
  if (world.is_root()) {
    writer = make_prediction_writer(options.out, data.eval_samples, options.copy);
  }
  std::int64_t written = 0, guarded = 0;
  const auto write_batch = [&](const Probabilities& probabilities) {
    std::vector<std::vector<std::string>> cells;
    for (std::size_t column = 0; column < options.copy.size(); ++column) {
      cells.push_back(copied_cells(data, column, written, std::ssize(probabilities)));
      guarded += std::ranges::count_if(cells.back(), looks_like_formula);
    }
    writer->append(probabilities, cells);
    written += std::ssize(probabilities);
  };

  const auto batches = evaluation_batches(data, {job.train.batch});
  std::vector<Probabilities> unwritten;
  const auto keep = [&](const StepReport& step) {
    unwritten.push_back(probabilities_of(step.logits));
  };
  Pipeline pipeline(*model, *batches, {.schedule = evaluation_schedule(), .on_step = keep});
  for (bool has_more = true; has_more;) {
    while (has_more && unwritten.size() < batches_per_gather) has_more = pipeline.step();
    pipeline.flush();
    std::ranges::for_each(gather_batches(world, std::exchange(unwritten, {})), write_batch);
  }
  if (writer) writer->commit();
  say(world, fmt::format("{} predictions: {}", written, options.out));
  report_untrained_ids(session, *model);
  if (options.out.ends_with(".csv")) report_guarded_cells(world, guarded);
  return Status::done;
}

}  // namespace sparsedist
