#include "io/model/model_file.hpp"

#include "io/hdf5/checksum.hpp"
#include "io/model/host_window.hpp"
#include "lib/batch/batch.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

h5::Dataset open_array(const h5::File& file, const StateArray& array) {
  const std::string path = stored_path(array.path);
  if (array.is_training_state && !file.has(path)) {
    throw InputError("{}: {} is missing: the file lacks the state that this job's optimiser needs",
                     file.file_name(), path);
  }
  h5::Dataset dataset = file.dataset(path);
  if (dataset.shape() != array.shape || dataset.type() != stored_type(array.type)) {
    throw InputError("{}: {} is {}, but this job needs {}", file.file_name(), path,
                     h5::describe_array(dataset.type(), dataset.shape()),
                     h5::describe_array(stored_type(array.type), array.shape));
  }
  return dataset;
}

void expect_total_checksums(World& world, const std::vector<h5::Dataset>& datasets,
                            std::vector<std::uint64_t> shares) {
  const auto totals = all_reduce_each(world, std::move(shares), std::plus());
  for (std::size_t i = 0; i < datasets.size(); ++i) expect_checksum(datasets[i], totals[i]);
}

}  // namespace

std::string stored_path(const std::string& state_path) {
  // One of /tables/NAME/ARRAY, /dense/NAME and /dense_state/ARRAY/NAME.
  std::size_t begin = state_path.find('/', 1) + 1;
  if (state_path.starts_with("/dense_state/")) begin = state_path.find('/', begin) + 1;
  const std::size_t end =
      state_path.starts_with("/tables/") ? state_path.rfind('/') : state_path.size();
  return state_path.substr(0, begin) + h5::escape(state_path.substr(begin, end - begin)) +
         state_path.substr(end);
}

ModelFile::ModelFile(const std::filesystem::path& path)
    : file_(h5::File::open(path)), header_(read_header(file_)) {}

void ModelFile::refuse_compact(std::string_view advice) const {
  if (header_.compact_bits == 0) return;
  throw InputError("{} is already pruned for inference; {}", name(), advice);
}

TableStart ModelFile::start_of(const TableSpec& table) const {
  return header_.starts.find(table, header_.initial_seed, name());
}

std::optional<InitialRows> ModelFile::initial_rows(const TableSpec& table) const {
  const TableStart start = start_of(table);
  if (!start.hides_rows(header_.updates) || table.has_partitions()) return std::nullopt;
  return InitialRows(table, start);
}

void ModelFile::load(World& world, std::span<const StateArray> state) const {
  world.enter_phase("loading");
  HostWindow window(world);
  std::vector<h5::Dataset> datasets;
  std::vector<std::uint64_t> shares;
  std::set<std::string> loaded;
  for (const StateArray& array : state) {
    const h5::Dataset& dataset = datasets.emplace_back(open_array(file_, array));
    std::uint64_t& share = shares.emplace_back();
    loaded.insert(dataset.path());
    for (const StateArray::Part& part : array.parts) {
      for (const h5::Slab& slab : pieces_of(array, part)) {
        window.write({array, part, slab}, [&](std::byte* values) {
          dataset.read(slab, dataset.type(), values);
          if (!part.is_copy) share += checksum(dataset, slab, values);
        });
        world.poll();
      }
    }
  }
  expect_total_checksums(world, datasets, std::move(shares));
  verify(world, loaded);
}

void ModelFile::verify(World& world, const std::set<std::string>& verified) const {
  std::vector<h5::Dataset> datasets;
  std::vector<std::uint64_t> shares;
  Bytes values;
  for (const std::string& path : file_.datasets_under("/")) {
    if (verified.contains(path)) continue;
    h5::Dataset dataset = file_.dataset(path);
    // Texts and scalars are the header's, and were checked with it.
    if (!is_number(dataset.type()) || dataset.shape().empty() || !has_checksum(dataset)) continue;
    const std::int64_t first = share_begin(dataset.shape()[0], world.rank(), world.size());
    const std::int64_t end = share_begin(dataset.shape()[0], world.rank() + 1, world.size());
    const std::int64_t row_bytes = h5::row_length(dataset.shape()) * size_of(dataset.type());
    std::uint64_t& share = shares.emplace_back();
    for (const h5::Slab& slab : h5::pieces_of({first, end - first}, row_bytes)) {
      values.resize(slab.rows * row_bytes);
      dataset.read(slab, dataset.type(), values.data());
      share += checksum(dataset, slab, values.data());
      world.poll();
    }
    datasets.push_back(std::move(dataset));
  }
  expect_total_checksums(world, datasets, std::move(shares));
}

}  // namespace sparsedist
