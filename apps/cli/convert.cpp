#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "io/data/data.hpp"
#include "io/job/job.hpp"
#include "lib/models/models.hpp"

namespace sparsedist {

Status convert_command(World& world, const ConvertOptions& options) {
  const Job job = load_job(options.job, options.settings);
  world.set_timeout(std::chrono::duration<double>(job.train.timeout));
  warn(world, job.warnings);

  const bool fills_cache = options.out.empty();
  if (!fills_cache && std::filesystem::path(options.out).extension() != ".h5") {
    throw InputError("--out {}: the name must end in .h5", options.out);
  }
  if (!fills_cache && world.is_root()) {
    prepare_output(options.out, OutputKind::data_set, options.overwrite, {&options.job, 1});
  }
  trace_model(job.model, declared_schema(job.data), job.tables);  // its faults need no data
  const auto default_cache = default_run_folder(options.job) / "cache";
  const Data data = fills_cache ? open_data(world, job.data, {.default_cache = default_cache})
                                : convert_data(world, job.data, options.out);
  for (const std::string& note : data.notes) say(world, note);
  warn(world, data.warnings);
  if (fills_cache) {
    say(world, fmt::format("{} samples to train on, {} to evaluate", data.train_samples,
                           data.eval_samples));
  } else {
    if (!job.data.eval.empty()) say(world, "data.eval is left out; convert it as data.train");
    say(world, fmt::format("{} samples: {}", data.train_samples, options.out));
  }
  return Status::done;
}

}  // namespace sparsedist
