#include <cmath>

#include "apps/commands.hpp"
#include "apps/console.hpp"
#include "apps/outputs.hpp"
#include "apps/stored_model.hpp"
#include "io/data/read/input.hpp"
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

/// Every rank's probabilities on rank 0. A batch's samples are in rank order, so in input order.
std::vector<float> gather_probabilities(World& world, std::span<const float> logits) {
  std::vector<float> own;
  own.reserve(logits.size());
  for (const double logit : logits) own.push_back(static_cast<float>(1 / (1 + std::exp(-logit))));
  std::vector<float> all;
  for (const auto& part : gather(world, std::move(own))) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace

Status predict_command(World& world, const PredictOptions& options) {
  check_prediction_output(options.out, options.copy);
  const ModelFile file(options.model);
  const Job job = job_of(file, options.settings, options.data);
  if (world.is_root()) prepare_output(options.out, files_read(options, job));

  Session session(world, job);
  const ScratchFolder cache(world, options.out);
  const Data data =
      session.open({DataUse::prediction, cache.path(), file.header().dense, options.copy});
  const auto model = load_for_inference(session, file, data);

  std::unique_ptr<PredictionWriter> writer;
  if (world.is_root()) {
    writer = make_prediction_writer(options.out, data.eval_samples, options.copy);
  }
  std::int64_t written = 0;
  const auto write_batch = [&](const StepReport& report) {
    const std::vector<float> probabilities = gather_probabilities(world, report.logits);
    if (!writer) return;
    std::vector<std::vector<std::string>> cells;
    for (std::size_t column = 0; column < options.copy.size(); ++column) {
      cells.push_back(copied_cells(data, column, written, std::ssize(probabilities)));
    }
    writer->append(probabilities, cells);
    written += std::ssize(probabilities);
  };

  const auto batches = evaluation_batches(data, {job.train.batch});
  Pipeline pipeline(*model, *batches, {.schedule = evaluation_schedule(), .on_step = write_batch});
  while (pipeline.step()) continue;
  if (writer) writer->commit();
  say(world, fmt::format("{} predictions: {}", written, options.out));
  world.barrier();  // before the cache goes
  return Status::done;
}

}  // namespace sparsedist
