#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "io/hdf5/shape.hpp"

namespace sparsedist::exporting {

/// ONNX's own numbers for them.
enum class Element {
  float32 = 1,
  uint8,
  int64 = 7,
  text,
  boolean,
  float64 = 11,
  uint64 = 13,
  bf16 = 16
};

using Integers = std::vector<std::int64_t>;
using Attributes = std::map<std::string, std::variant<std::int64_t, float, std::string, Integers>>;
/// A size, or the name of one that varies.
using Dimensions = std::vector<std::variant<std::int64_t, std::string>>;

/// An ONNX model being written. Values are known by name. Large constants stream into a second
/// file, so memory does not grow with them.
class OnnxFile {
 public:
  using Write = std::function<void(std::span<const std::byte>)>;

  /// `stamp` tells this model from any other, and goes into the second file's name. So an earlier
  /// export stays whole until the graph replaces it.
  OnnxFile(const std::filesystem::path& path, const std::string& stamp);
  ~OnnxFile();

  /// Each is declared once, however often it is asked for.
  void input(const std::string& name, Element type, const Dimensions& shape);
  void output(const std::string& name, const std::string& value, Element type,
              const Dimensions& shape);
  std::string node(const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes);
  /// `fill` writes `bytes` bytes, in any number of pieces.
  std::string constant(Element type, const h5::Shape& shape, std::int64_t bytes,
                       const std::function<void(const Write&)>& fill);
  std::string texts(const std::vector<std::string>& values);

  std::vector<std::string> input_names() const;
  /// Returns the files that make the model.
  std::vector<std::filesystem::path> commit(const std::string& description);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Whether this program wrote it.
bool is_exported_model(const std::filesystem::path& path);

}  // namespace sparsedist::exporting
