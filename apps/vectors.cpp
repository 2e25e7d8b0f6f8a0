#include <algorithm>

#include "apps/commands.hpp"
#include "apps/console.hpp"
#include "apps/stored_model.hpp"
#include "io/data/read/cells.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/data/text.hpp"
#include "io/hdf5/whole_file.hpp"
#include "io/prune/table_reader.hpp"
#include "io/results/predictions.hpp"
#include "io/results/text_file.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t missing_id = -1;

struct RawIds {
  std::vector<std::string> texts;
  std::vector<std::int64_t> folded;
};

using ReadVector = std::function<std::span<const float>(std::size_t index)>;

const FeatureSpec& feature_of(const Job& job, const std::string& table) {
  std::vector<std::string> tables;
  for (const FeatureSpec& feature : job.data.features) {
    if (feature.table == table) return feature;
    if (tables.empty() || tables.back() != feature.table) tables.push_back(feature.table);
  }
  throw InputError("no table {} takes raw ids; the model has {}", in_quotes(table),
                   list_in_quotes(tables));
}

/// One id a line, read as training reads a cell.
RawIds read_raw_ids(World& world, const std::string& path, const Job& job,
                    const FeatureSpec& feature) {
  const CellParser parser(job.data);
  RowReader reader(path);
  reader.set_delimiter('\t');
  RawIds ids;
  for (std::int64_t line = 1;; line += reader.lines()) {
    reader.forget_before(reader.position());
    const RowReader::Outcome outcome = reader.next_row();
    if (outcome == RowReader::Outcome::end) return ids;
    try {
      if (outcome != RowReader::Outcome::row) throw InputError("{}", describe(outcome));
      if (reader.row_is_blank()) continue;
      if (reader.cells().size() > 1) throw InputError("a tab divides the line; give one id a line");
      const std::string& text = ids.texts.emplace_back(trim(reader.cells()[0]));
      const auto fold = [&] { return parse_id(text, feature.ids, feature.rows) % feature.rows; };
      ids.folded.push_back(parser.is_missing(text) ? missing_id : std::int64_t(fold()));
    } catch (const InputError& error) {
      throw InputError("{}:{}: {}", path, line, error.what());
    }
    world.poll();
  }
}

void write_csv_vectors(const std::filesystem::path& path, const RawIds& ids, int dim,
                       const ReadVector& vector_of) {
  TextFile file(path);
  file.write("id");
  for (int column = 0; column < dim; ++column) file.write(fmt::format(",v{}", column));
  for (std::size_t i = 0; i < ids.texts.size(); ++i) {
    file.write('\n' + csv_cell(ids.texts[i]));
    for (const float value : vector_of(i)) file.write(fmt::format(",{}", value));
  }
  file.write("\n");
  file.flush();
}

void write_hdf5_vectors(const std::filesystem::path& path, const RawIds& ids, int dim,
                        const ReadVector& vector_of) {
  const std::int64_t count = std::ssize(ids.texts);
  h5::File file = h5::File::create(path);
  file.set_format("sparsedist-vectors", 1);
  file.write_strings("/id", ids.texts);
  {
    const h5::Dataset vectors = file.create_dataset("/vectors", h5::Type::float32, {count, dim});
    for (std::int64_t i = 0; i < count; ++i) vectors.write({i, 1}, vector_of(i).data());
  }
  file.close();
}

}  // namespace

Status vectors_command(World& world, const VectorsOptions& options) {
  check_prediction_output(options.out, {});
  const ModelFile file(options.model);
  const Job job = job_of(file, options.settings);
  const FeatureSpec& feature = feature_of(job, options.table);
  prepare_output(options.out, std::array{options.model, options.ids});
  file.verify(world);
  if (!world.is_root()) return Status::done;

  const RawIds ids = read_raw_ids(world, options.ids, job, feature);
  const TableSpec& table = *std::ranges::find(job.tables, options.table, &TableSpec::name);
  const TableReader reader(file, table);
  std::vector<float> vector(table.dim);
  const ReadVector vector_of = [&](std::size_t i) {
    std::ranges::fill(vector, 0);
    if (ids.folded[i] != missing_id) reader.read(ids.folded[i], vector);
    world.poll();
    return std::span<const float>(vector);
  };

  WholeFile whole(options.out);
  const auto write = options.out.ends_with(".csv") ? write_csv_vectors : write_hdf5_vectors;
  write(whole.draft(), ids, table.dim, vector_of);
  whole.commit();
  say(world, fmt::format("{} vectors: {}", ids.texts.size(), options.out));
  return Status::done;
}

}  // namespace sparsedist
