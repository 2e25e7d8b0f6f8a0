#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/refit.hpp"
#include "apps/run/run.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/model/prune_model.hpp"

namespace sparsedist {
namespace {

PruneRequest request_of(const PruneOptions& options) {
  if (options.keep.has_value() == options.bytes.has_value()) {
    throw InputError("give one of --keep and --bytes");
  }
  if (options.keep && !(*options.keep > 0 && *options.keep <= 1)) {
    throw InputError("--keep must be above 0 and at most 1, not {}", *options.keep);
  }
  PruneRequest request{.keep = options.keep};
  if (options.bytes) {
    if (!(*options.bytes > 0)) throw InputError("--bytes must be above 0");
    request.bytes = static_cast<std::int64_t>(std::min(*options.bytes, 0x1p62));
  }
  if (!options.quantize.empty()) request.bits = options.quantize == "int8" ? 8 : 4;
  return request;
}

void report_size(Session& session, const Job& job, const char* when, const std::string& name,
                 const Start& judged, const std::optional<Data>& data) {
  std::string line =
      fmt::format("{:<7} {}, {}", when, name, format_bytes(std::filesystem::file_size(name)));
  if (data) line += ": " + format_metrics(Run(session, job, *data, judged).evaluate());
  say(session.world(), line);
}

}  // namespace

Status prune_command(World& world, const PruneOptions& options) {
  const PruneRequest request = request_of(options);
  const Start start(Start::inference, options.model);
  const ModelFile& source = *start.file;
  const Job job = start.job_with(options.settings);
  if (world.is_root())
    prepare_output(options.out, OutputKind::compact_model, options.overwrite, {&options.model, 1});

  Session session(world, job);
  const ScratchFolder scratch(world, options.out);
  session.table_folder = scratch.path();
  const auto trial = options.eval ? trial_to_judge(world, start, job) : std::nullopt;
  const Start& judged = trial ? *trial : start;
  const Job judged_job = judged.job_with(options.settings);
  std::optional<Data> data;
  if (options.eval) {
    data = judged.open_evaluation_data(session, judged_job,
                                       cache_of_run(source.folder(), scratch.path()));
  }

  EventLog log(world.rank());
  log.set_step(source.header().steps);
  log.add_sink(std::make_shared<ConsoleSink>());
  warn(world, prune_model(world, source, request, options.out, log));
  const auto judged_after =
      trial ? scratch.path() / "trial.h5" : std::filesystem::path(options.out);
  if (trial) {
    EventLog unheard;
    if (world.is_root()) create_folder(scratch.path());
    prune_model(world, *trial->file, request, judged_after, unheard);
  }
  report_size(session, judged_job, "before:", options.model, judged, data);
  report_size(session, judged_job, "after:", options.out, {Start::inference, judged_after}, data);
  return Status::done;
}

}  // namespace sparsedist
