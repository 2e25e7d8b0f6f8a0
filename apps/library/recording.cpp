#include "apps/library/recording.hpp"

#include "io/job/scalars.hpp"
#include "lib/models/models.hpp"
#include "mpi/error.hpp"

namespace sparsedist::v1 {
namespace {

void put(Yaml& map, const std::string& key, Yaml value) {
  map.kind = Yaml::Kind::map;
  value.key = key;
  map.items.push_back(std::move(value));
}

Yaml encode_node(const NodeSpec& node) {
  Yaml keys;
  for (const auto& [key, values] : node.keys) {
    put(keys, key, values.size() == 1 ? encode(values[0]) : encode(values));
  }
  return keys;
}

}  // namespace

Recording::Recording(Schema schema, std::vector<TableSpec> tables)
    : tracer_(std::move(schema), std::move(tables)) {}

Yaml Recording::of_model(const ModelFunction& model, Schema schema, std::vector<TableSpec> tables) {
  const auto recording = std::make_shared<Recording>(std::move(schema), std::move(tables));
  Tracer tracer(recording);
  const std::string logit = recording->names({model(tracer)})[0];
  Yaml keys;
  put(keys, "type", encode(ModelType::custom));
  put(keys, "graph", recording->graph_leading_to(logit));
  return keys;
}

std::vector<std::string> Recording::names(const std::vector<Value>& values) const {
  std::vector<std::string> all;
  for (const Value& value : values) {
    if (&of(value) != this) throw InputError("'{}' is a value of another model", value.node_);
    all.push_back(value.node_);
  }
  return all;
}

std::vector<std::string> Recording::texts(const OpSetting& setting) const {
  std::vector<std::string> all;
  for (const auto& item : setting.items_) {
    if (const auto* value = std::get_if<Value>(&item)) {
      all.push_back(names({*value})[0]);
    } else if (const auto* number = std::get_if<double>(&item)) {
      all.push_back(fmt::format("{}", *number));
    } else {
      all.push_back(std::get<std::string>(item));
    }
  }
  return all;
}

Value Recording::add(const std::string& op, const std::optional<std::string>& name, Keys keys) {
  keys["op"] = {op};
  NodeSpec node{.name = name.value_or(fmt::format("{}#{}", op, entries_.size())),
                .keys = std::move(keys)};
  if (node.name.empty()) throw InputError("{} needs a name", op);
  if (values_.contains(node.name)) throw InputError("two layers are named '{}'", node.name);
  std::set<std::string> inputs = trace_node(tracer_, node, values_);
  entries_.push_back({std::move(node), std::move(inputs)});
  return {shared_from_this(), entries_.back().node.name};
}

/// A function may compute values that it does not use, but a job's graph may not.
Yaml Recording::graph_leading_to(const std::string& logit) const {
  std::set<std::string> needed{logit};
  for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
    if (needed.contains(entry->node.name))
      needed.insert(entry->inputs.begin(), entry->inputs.end());
  }
  Yaml graph;
  for (const Entry& entry : entries_) {
    if (needed.contains(entry.node.name)) put(graph, entry.node.name, encode_node(entry.node));
  }
  return graph;
}

}  // namespace sparsedist::v1
