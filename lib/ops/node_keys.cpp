#include "lib/ops/node_keys.hpp"

namespace sparsedist {

bool NodeKeys::has(const std::string& key) {
  known_keys_.insert(key);
  return spec_.keys.contains(key);
}

const std::vector<std::string>& NodeKeys::texts(const std::string& key) {
  if (!has(key)) throw InputError("it needs the key `{}`", key);
  return spec_.keys.at(key);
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

void NodeKeys::refuse_unknown_keys() const {
  for (const auto& [key, value] : spec_.keys) {
    if (!known_keys_.contains(key))
      throw InputError("unknown key `{}`; its keys are {}", key, fmt::join(known_keys_, ", "));
  }
}

}  // namespace sparsedist
