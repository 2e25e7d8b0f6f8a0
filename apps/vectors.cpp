#include <algorithm>

#include "apps/commands.hpp"
#include "apps/console.hpp"
#include "apps/outputs.hpp"
#include "apps/stored_model.hpp"
#include "io/data/read/id_list.hpp"
#include "io/data/text.hpp"
#include "io/prune/table_reader.hpp"
#include "io/results/csv.hpp"
#include "io/results/vectors.hpp"

namespace sparsedist {
namespace {

const FeatureSpec& feature_of(const Job& job, const std::string& table) {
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
  const ModelFile file(options.model);
  const Job job = job_of(file, options.settings);
  const FeatureSpec& feature = feature_of(job, options.table);
  if (has_ready_ids(job.data.format) && feature.ids == IdKind::hash) {
    warn(world, fmt::format("these ids are hashed, but data.format is {}, whose ids are not; if "
                            "they are that data's own, add --set tables.{}.ids=modulo",
                            name_of(job.data.format), feature.table));
  }
  prepare_output(options.out, std::array{options.model, options.ids});
  file.verify(world);
  if (!world.is_root()) return Status::done;

  const IdList ids = read_id_list(options.ids, job.data, feature);
  const TableSpec& table = *std::ranges::find(job.tables, options.table, &TableSpec::name);
  const TableReader reader(file, table);
  std::vector<float> vector(table.dim);
  write_vectors(options.out, ids.texts, table.dim, [&](std::size_t i) {
    std::ranges::fill(vector, 0);
    if (ids.folded[i]) reader.read(*ids.folded[i], vector);
    world.poll();
    return std::span<const float>(vector);
  });
  say(world, fmt::format("{} vectors: {}", ids.texts.size(), options.out));
  return Status::done;
}

}  // namespace sparsedist
