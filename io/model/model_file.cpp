#include "io/model/model_file.hpp"

#include <algorithm>
#include <bit>

#include "io/model/checksum.hpp"
#include "io/model/writer.hpp"
#include "lib/data/batch.hpp"
#include "mpi/buffer.hpp"

namespace sparsedist {
namespace {

h5::Type stored_type(StateType type) {
  constexpr std::array types{h5::Type::float32, h5::Type::int32, h5::Type::int64, h5::Type::uint8};
  return types.at(static_cast<std::size_t>(type));
}

/// Rows in device memory.
struct DeviceRows {
  std::byte* data;
  std::int64_t count;
  std::int64_t row_bytes;
  std::int64_t stride_bytes;

  std::int64_t bytes() const { return count * row_bytes; }
  bool are_packed() const { return row_bytes == stride_bytes; }
};

/// Gives the host some rows, packed: in place if it can, otherwise through a buffer.
class HostWindow {
 public:
  explicit HostWindow(World& world) : world_(world) {}

  const std::byte* read(const DeviceRows& rows) {
    if (device_is_host() && rows.are_packed()) return rows.data;
    buffer_.reset(rows.bytes());
    copy(rows, [](Stream stream, auto* device, auto* host, std::size_t bytes) {
      copy_bytes(stream, host, device, bytes);
    });
    return buffer_.data();
  }

  template <class Fill>
  void write(const DeviceRows& rows, Fill&& fill) {
    if (device_is_host() && rows.are_packed()) return fill(rows.data);
    buffer_.reset(rows.bytes());
    fill(buffer_.data());
    copy(rows, copy_bytes);
  }

 private:
  template <class Copy>
  void copy(const DeviceRows& rows, const Copy& copy_run) {
    const std::int64_t runs = rows.are_packed() ? 1 : rows.count;
    const std::int64_t bytes = rows.are_packed() ? rows.bytes() : rows.row_bytes;
    for (std::int64_t i = 0; i < runs; ++i)
      copy_run(stream_.get(), rows.data + i * rows.stride_bytes, buffer_.data() + i * bytes, bytes);
    world_.wait([&] { return is_idle(stream_.get()); });
  }

  World& world_;
  OwnedStream stream_;
  PinnedBuffer<std::byte> buffer_;
};

/// Calls `visit(slab, its DeviceRows)`.
template <class Visit>
void for_each_piece_of_part(const StateArray& array, const StateArray::Part& part, Visit&& visit) {
  const std::int64_t row_bytes = part.columns * element_bytes(array.type);
  const std::int64_t stride_bytes = row_bytes + part.padding * element_bytes(array.type);
  auto* data = static_cast<std::byte*>(part.data);
  const h5::Slab whole{part.first_row, part.rows, part.first_column, part.columns};
  for (const h5::Slab& slab : h5::pieces_of(whole, row_bytes)) {
    visit(slab, DeviceRows{data, slab.rows, row_bytes, stride_bytes});
    data += slab.rows * stride_bytes;
  }
}

bool all_finite(const std::byte* floats, std::size_t bytes) {
  constexpr std::uint32_t exponent = 0x7f800000;
  const auto* values = reinterpret_cast<const float*>(floats);
  std::uint32_t overflows = 0;
  for (std::size_t i = 0; i < bytes / sizeof(float); ++i) {
    overflows |= (std::bit_cast<std::uint32_t>(values[i]) & exponent) == exponent;
  }
  return !overflows;
}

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
  const auto totals = total_checksums(world, std::move(shares));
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

void save_model(World& world, const std::filesystem::path& target, const ModelHeader& header,
                std::span<const StateArray> state) {
  world.enter_phase("saving");
  std::vector<ModelArray> arrays;
  for (const StateArray& array : state) {
    arrays.push_back({stored_path(array.path), stored_type(array.type), array.shape});
  }
  ModelWriter writer(world, target, header, std::move(arrays));
  HostWindow window(world);
  for (std::size_t i = 0; i < state.size(); ++i) {
    for (const StateArray::Part& part : state[i].parts) {
      if (part.is_copy) continue;
      for_each_piece_of_part(state[i], part, [&](const h5::Slab& slab, auto device) {
        const std::byte* values = window.read(device);
        if (state[i].type == StateType::float32 && !all_finite(values, device.bytes())) {
          throw Error("{} is not finite after step {}, so the model is not saved", state[i].path,
                      header.steps);
        }
        writer.write(i, slab, values);
      });
    }
  }
  writer.commit();
}

ModelFile::ModelFile(const std::filesystem::path& path)
    : file_(h5::File::open(path)), header_(read_header(file_)) {}

void ModelFile::refuse_compact(std::string_view advice) const {
  if (header_.compact_bits == 0) return;
  throw InputError("{} is already pruned for inference; {}", name(), advice);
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
      for_each_piece_of_part(array, part, [&](const h5::Slab& slab, auto device) {
        window.write(device, [&](std::byte* values) {
          dataset.read(slab, dataset.type(), values);
          if (!part.is_copy) share += checksum(dataset, slab, values);
        });
        world.poll();
      });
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
