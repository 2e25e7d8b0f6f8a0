#include "lib/ops/node_keys.hpp"

namespace sparsedist {

const OpDef& op_named(std::string_view name) {
  std::vector<std::string_view> others;
  for (const OpDef* op : all_ops()) {
    if (op->name == name) return *op;
    others.push_back(op->name);
  }
  throw InputError("unknown op '{}'; the ops are {}", name, fmt::join(others, ", "));
}

Value NodeKeys::trace() {
  op_ = &op_named(text("op"));
  const Value value = op_->trace(*this);
  for (const auto& [key, given] : spec_.keys) {
    if (!known_keys_.contains(key))
      throw InputError("unknown key `{}`; its keys are {}", key, fmt::join(known_keys_, ", "));
  }
  return value;
}

Value NodeKeys::add(Node node, const std::vector<Value>& inputs,
                    std::vector<Parameter> parameters) {
  node.op = op_;
  if (!parameters.empty()) node.name = name();
  return tracer_.add(std::move(node), inputs, std::move(parameters));
}

bool NodeKeys::has(const std::string& key) {
  known_keys_.insert(key);
  return spec_.keys.contains(key);
}

const std::vector<std::string>& NodeKeys::texts(const std::string& key) {
  if (has(key)) return spec_.keys.at(key);
  const OpDef& like = op_ ? *op_ : op_named("linear");
  throw InputError("it needs the key `{}`, as in {{op: {}, {}}}", key, like.name, like.example);
}

const std::string& NodeKeys::text(const std::string& key) {
  if (texts(key).size() != 1)
    throw InputError("`{}` takes one value, not {}", key, texts(key).size());
  return texts(key)[0];
}

std::vector<Value> NodeKeys::nodes(const std::string& key, std::size_t count) {
  if (count > 0 && texts(key).size() != count) {
    throw InputError("`{}` must name {} node(s), not {}", key, count, texts(key).size());
  }
  std::vector<Value> values;
  for (const std::string& node : texts(key)) {
    const auto found = earlier_nodes_.find(node);
    if (found == earlier_nodes_.end())
      throw InputError("`{}` names '{}', which is no node above it", key, node);
    values.push_back(found->second);
    used_nodes_.insert(node);
  }
  return values;
}

Value NodeKeys::input(ValueKind kind) {
  const Value value = nodes("in", 1)[0];
  expect_kind(op_->name, value, kind);
  return value;
}

}  // namespace sparsedist
