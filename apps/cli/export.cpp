#include "io/onnx/export.hpp"

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/run.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/onnx/onnx_file.hpp"
#include "lib/pipeline/item_shard.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

void prepare_export(const ExportOptions& options, bool retrieves) {
  const std::array inputs{options.model};
  if (retrieves) {
    prepare_output(exporting::items_beside(options.out), OutputKind::items, options.overwrite,
                   inputs);
  }
  prepare_output(options.out, OutputKind::onnx,
                 options.overwrite || exporting::is_exported_model(options.out), inputs);
}

/// On rank 0. Only this needs the model in memory.
std::vector<float> vectors_of_items(World& world, const ExportOptions& options, const Job& job,
                                    const Data& data, const Start& start) {
  Session session(world, job);
  const ScratchFolder scratch(world, options.out);
  session.table_folder = scratch.path();
  Run run(session, job, data, start);
  std::vector<float> all;
  for (const auto& part : gather(world, ItemShard(run.model()).vectors()))
    all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

Status export_command(World& world, const ExportOptions& options) {
  if (!options.out.ends_with(".onnx")) throw InputError("--out {} must end in .onnx", options.out);
  const Start start(Start::inference, options.model);
  Job job = start.job_with(options.settings);
  if (std::exchange(job.train.precision, Precision::fp32) == Precision::bf16)
    say(world,
        "note: the export computes in fp32, as predict does with --set train.precision=fp32");
  const Data data = data_without_samples(world, job.data, start.file->header().fitted);
  const bool retrieves = data.schema.retrieval() != nullptr;
  if (world.is_root()) prepare_export(options, retrieves);

  std::vector<float> items;
  if (retrieves) {
    items = vectors_of_items(world, options, job, data, start);
  } else {
    start.file->verify(world);
  }
  if (!world.is_root()) return Status::done;
  const Graph graph = trace_job(job, data);
  for (const auto& path :
       exporting::export_model(world, {*start.file, job.data, graph, items}, options.out))
    say(world, fmt::format("{}: {}", format_bytes(file_size(path)), path.string()));
  return Status::done;
}

}  // namespace sparsedist
