#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/start.hpp"
#include "io/data/read/id_list.hpp"
#include "io/data/text.hpp"
#include "io/model/table_reader.hpp"
#include "io/results/csv.hpp"
#include "io/results/vectors.hpp"

namespace sparsedist {
namespace {

const FeatureSpec& feature_of(const Job& job, const std::string& table) {
  if (job.tables.empty())
    throw InputError("the model has no tables, and so no vectors: it reads dense columns only");
  std::vector<std::string> tables;
  for (const FeatureSpec& feature : job.data.features) {
    if (feature.table == table) return feature;
    if (tables.empty() || tables.back() != feature.table) tables.push_back(feature.table);
  }
  throw InputError("no table {} takes raw ids; the model has {}", in_quotes(table),
                   list_in_quotes(tables));
}

}  // namespace

Status vectors_command(World& world, const VectorsOptions& options) {
  check_csv_or_hdf5(options.out);
  const Start start(Start::inference, options.model);
  const ModelFile& file = *start.file;
  const Job job = start.job_with(options.settings);
  const FeatureSpec& feature = feature_of(job, options.table);
  if (!job.data.follows_model && feature.ids == IdKind::hash && options.settings.empty()) {
    throw InputError(
        "{} does not say how the ids of its data set were read, and that is gone; add --set "
        "tables.{}.ids=modulo for the data set's own integers, or =hash for converted text",
        file.name(), feature.table);
  }
  if (world.is_root()) {
    prepare_output(options.out, OutputKind::vectors, options.overwrite,
                   std::array{options.model, options.ids});
  }
  file.verify(world);
  if (!world.is_root()) return Status::done;

  std::int64_t count = 0, guarded = 0;
  visit_id_list(options.ids, job.data, feature, [&](auto, auto) { ++count, world.poll(); });
  const TableSpec& table = *std::ranges::find(job.tables, options.table, &TableSpec::name);
  const TableReader reader(file, table);
  const auto writer = make_vector_writer(options.out, count, table.dim);

  constexpr std::size_t floats_at_once = 1 << 16;
  std::vector<std::string> ids;
  std::vector<float> vectors;
  const auto flush = [&] {
    writer->append(ids, vectors);
    ids.clear();
    vectors.clear();
    world.poll();
  };
  visit_id_list(options.ids, job.data, feature, [&](std::string_view text, auto id) {
    guarded += looks_like_formula(ids.emplace_back(text));
    vectors.resize(vectors.size() + table.dim);
    if (id) reader.read(*id, std::span(vectors).last(table.dim));
    if (vectors.size() >= floats_at_once) flush();
  });
  flush();
  writer->commit();
  say(world, fmt::format("{} vectors: {}", count, options.out));
  if (options.out.ends_with(".csv")) report_guarded_cells(world, guarded);
  return Status::done;
}

}  // namespace sparsedist
