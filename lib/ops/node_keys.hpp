#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <map>
#include <set>

#include "lib/ops/checks.hpp"
#include "lib/ops/ops.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist {

std::vector<const OpDef*> all_ops();
const OpDef& op_named(std::string_view name);

/// Reads the keys of one node of a custom graph, and remembers which its operation asked for.
class NodeKeys {
 public:
  NodeKeys(Tracer& tracer, const NodeSpec& spec, const std::map<std::string, Value>& earlier_nodes)
      : tracer_(tracer), spec_(spec), earlier_nodes_(earlier_nodes) {}

  /// Lets the op that the keys name read them, and refuses any others.
  Value trace();
  /// Adds a node of that op.
  Value add(Node node, const std::vector<Value>& inputs, std::vector<Parameter> parameters = {});

  const OpDef& op() const { return *op_; }
  Tracer& tracer() const { return tracer_; }
  const std::string& name() const { return spec_.name; }

  bool has(const std::string& key);
  const std::vector<std::string>& texts(const std::string& key);
  const std::string& text(const std::string& key);
  /// The earlier nodes that the key names; exactly `count` of them, unless that is 0.
  std::vector<Value> nodes(const std::string& key, std::size_t count = 0);
  Value input(ValueKind kind = ValueKind::dense);

  template <class T>
  T number(const std::string& key) {
    return parse<T>(key, text(key));
  }

  template <class T>
  T number_or(const std::string& key, T otherwise) {
    return has(key) ? number<T>(key) : otherwise;
  }

  template <class T>
  std::vector<T> numbers(const std::string& key) {
    std::vector<T> values;
    for (const std::string& item : texts(key)) values.push_back(parse<T>(key, item));
    return values;
  }

  template <class Enum>
  std::optional<Enum> choice(const std::string& key) {
    if (!has(key)) return std::nullopt;
    if (const auto value = from_name<Enum>(text(key))) return value;
    throw InputError("`{}` is '{}', but must be one of {}", key, text(key),
                     fmt::join(names(Enum{}), ", "));
  }

  const std::set<std::string>& used_nodes() const { return used_nodes_; }

 private:
  template <class T>
  static T parse(const std::string& key, const std::string& text) {
    T value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    if (result.ec == std::errc{} && result.ptr == end) return value;
    throw InputError("`{}` needs {}, not '{}'", key,
                     std::is_integral_v<T> ? "a whole number" : "a number", text);
  }

  Tracer& tracer_;
  const NodeSpec& spec_;
  const std::map<std::string, Value>& earlier_nodes_;
  const OpDef* op_ = nullptr;
  std::set<std::string> known_keys_;
  std::set<std::string> used_nodes_;
};

/// The `trace` of an op whose only key is `in`.
template <Value (*Function)(const std::vector<Value>&)>
Value of_all_inputs(NodeKeys& keys) {
  return Function(keys.nodes("in"));
}

}  // namespace sparsedist
