#include "io/onnx/onnx_file.hpp"

#include <onnx.pb.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "io/files/raw_file.hpp"
#include "io/files/whole_file.hpp"
#include "mpi/error.hpp"

namespace sparsedist::exporting {
namespace {

constexpr std::string_view producer = "sparsedist";
/// The first with bitwise operations, which an index needs. The format is that of opset 17.
constexpr int opset = 18, ir_version = 8;
/// A graph cannot pass 2 GB, and is copied as it is loaded. The second file is only mapped.
constexpr std::int64_t most_bytes_within = 32 << 20, alignment = 64 << 10;

void describe(onnx::ValueInfoProto& value, const std::string& name, Element type,
              const Dimensions& shape) {
  value.set_name(name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(type));
  for (const auto& size : shape) {
    auto& dimension = *tensor.mutable_shape()->add_dim();
    if (const auto* fixed = std::get_if<std::int64_t>(&size)) {
      dimension.set_dim_value(*fixed);
    } else {
      dimension.set_dim_param(std::get<std::string>(size));
    }
  }
}

void set_attribute(onnx::AttributeProto& attribute, const Attributes::mapped_type& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(*integer);
  } else if (const auto* real = std::get_if<float>(&value)) {
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    attribute.set_type(onnx::AttributeProto::STRING);
    attribute.set_s(*text);
  } else {
    attribute.set_type(onnx::AttributeProto::INTS);
    for (const std::int64_t one : std::get<Integers>(value)) attribute.add_ints(one);
  }
}

void set_entry(onnx::StringStringEntryProto* entry, std::string_view key,
               const std::string& value) {
  entry->set_key(std::string(key));
  entry->set_value(value);
}

/// The file that an earlier export at that path keeps its arrays in, if any.
std::optional<std::filesystem::path> data_of_export(const std::filesystem::path& path) {
  onnx::ModelProto model;
  std::ifstream file(path);
  if (!is_exported_model(path) || !model.ParseFromIstream(&file)) return {};
  for (const onnx::TensorProto& tensor : model.graph().initializer()) {
    if (tensor.external_data().empty()) continue;
    // Under another name, it belongs to the export of which this one is a copy.
    const std::string& name = tensor.external_data(0).value();
    if (name.starts_with(path.filename().string() + '.') && name.find('/') == std::string::npos)
      return path.parent_path() / name;
  }
  return {};
}

}  // namespace

struct OnnxFile::State {
  std::string new_name() { return fmt::format("{}/{}", producer, names++); }

  onnx::TensorProto& new_constant(Element type, const h5::Shape& shape) {
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(new_name());
    tensor.set_data_type(static_cast<int>(type));
    for (const std::int64_t size : shape) tensor.add_dims(size);
    return tensor;
  }

  void write_outside(onnx::TensorProto& tensor, std::int64_t bytes,
                     const std::function<void(const Write&)>& fill) {
    if (!data) data.emplace(data_path);
    const RawFile file(data->draft(), RawFile::Mode::update);
    std::int64_t at = (file.size() + alignment - 1) / alignment * alignment;
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    set_entry(tensor.add_external_data(), "location", data_path.filename());
    set_entry(tensor.add_external_data(), "offset", std::to_string(at));
    set_entry(tensor.add_external_data(), "length", std::to_string(bytes));
    fill([&](std::span<const std::byte> piece) {
      file.write(at, piece.data(), std::ssize(piece));
      at += std::ssize(piece);
    });
  }

  std::filesystem::path path, data_path;
  onnx::ModelProto model;
  onnx::GraphProto& graph = *model.mutable_graph();
  std::optional<WholeFile> data;
  std::int64_t bytes_within = 0;
  int names = 0;
};

OnnxFile::OnnxFile(const std::filesystem::path& path, const std::string& stamp)
    : state_(std::make_unique<State>()) {
  state_->path = path;
  state_->data_path = fmt::format("{}.{}.data", path.string(), stamp);
}

OnnxFile::~OnnxFile() = default;

void OnnxFile::input(const std::string& name, Element type, const Dimensions& shape) {
  if (std::ranges::count(state_->graph.input(), name, &onnx::ValueInfoProto::name) == 0)
    describe(*state_->graph.add_input(), name, type, shape);
}

void OnnxFile::output(const std::string& name, const std::string& value, Element type,
                      const Dimensions& shape) {
  if (std::ranges::count(state_->graph.input(), name, &onnx::ValueInfoProto::name) > 0)
    throw InputError("the output '{}' would have the name of an input", name);
  node("Identity", {value}, {});
  state_->graph.mutable_node()->rbegin()->set_output(0, name);
  describe(*state_->graph.add_output(), name, type, shape);
}

std::string OnnxFile::node(const std::string& op, const std::vector<std::string>& inputs,
                           const Attributes& attributes) {
  onnx::NodeProto& added = *state_->graph.add_node();
  added.set_op_type(op);
  for (const std::string& name : inputs) added.add_input(name);
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *added.add_attribute();
    attribute.set_name(name);
    set_attribute(attribute, value);
  }
  added.add_output(state_->new_name());
  return added.output(0);
}

std::string OnnxFile::constant(Element type, const h5::Shape& shape, std::int64_t bytes,
                               const std::function<void(const Write&)>& fill) {
  constexpr std::int64_t small = 4096;  // shapes and axes, which a runtime needs in the graph
  onnx::TensorProto& tensor = state_->new_constant(type, shape);
  if (bytes > small && state_->bytes_within + bytes > most_bytes_within) {
    state_->write_outside(tensor, bytes, fill);
  } else {
    state_->bytes_within += bytes;
    fill([raw = tensor.mutable_raw_data()](std::span<const std::byte> piece) {
      raw->append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
  }
  return tensor.name();
}

std::string OnnxFile::texts(const std::vector<std::string>& values) {
  onnx::TensorProto& tensor = state_->new_constant(Element::text, {std::ssize(values)});
  for (const std::string& value : values) tensor.add_string_data(value);
  return tensor.name();
}

std::vector<std::string> OnnxFile::input_names() const {
  std::vector<std::string> all;
  for (const auto& one : state_->graph.input()) all.push_back(one.name());
  return all;
}

std::vector<std::filesystem::path> OnnxFile::commit(const std::string& description) {
  State& state = *state_;
  state.model.set_ir_version(ir_version);
  state.model.set_producer_name(std::string(producer));
  state.model.add_opset_import()->set_version(opset);
  set_entry(state.model.add_metadata_props(), producer, description);
  state.graph.set_name(std::string(producer));
  const std::string bytes = state.model.SerializeAsString();

  const auto earlier_data = data_of_export(state.path);
  WholeFile whole(state.path);
  RawFile(whole.draft(), RawFile::Mode::update).write(0, bytes.data(), std::ssize(bytes));
  if (state.data) state.data->commit();
  whole.commit();
  if (earlier_data && (!state.data || earlier_data->filename() != state.data_path.filename()))
    remove(*earlier_data);
  return state.data ? std::vector{state.path, state.data_path} : std::vector{state.path};
}

bool is_exported_model(const std::filesystem::path& path) {
  onnx::ModelProto start;
  start.set_ir_version(ir_version);
  start.set_producer_name(std::string(producer));
  const std::string expected = start.SerializeAsString();
  std::string found(expected.size(), '\0');
  std::ifstream(path).read(found.data(), std::ssize(found));
  return found == expected;
}

}  // namespace sparsedist::exporting
