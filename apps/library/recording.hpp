#pragma once

#include <map>
#include <memory>
#include <set>
#include <sparsedist/model.hpp>
#include <string>
#include <vector>

#include "io/job/yaml.hpp"
#include "lib/ops/tracer.hpp"
#include "lib/spec/model_spec.hpp"

namespace sparsedist::v1 {

/// Writes down a model function's calls as a job's custom graph. So a saved model describes itself,
/// and the program can evaluate or prune it without the user's code.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  using Keys = decltype(NodeSpec::keys);

  /// Runs the function, and returns the value of the job's key `model`.
  static Yaml of_model(const ModelFunction& model, Schema schema, std::vector<TableSpec> tables);

  static Recording& of(const Tracer& tracer) { return *tracer.recording_; }
  static Recording& of(const Value& value) { return *value.recording_; }

  Recording(Schema schema, std::vector<TableSpec> tables);

  const Schema& schema() const { return tracer_.schema(); }
  int width(const Value& value) const { return values_.at(value.node_).width(); }
  std::vector<std::string> names(const std::vector<Value>& values) const;
  std::vector<std::string> texts(const OpSetting& setting) const;

  /// Traces the node at once, so that a mistake throws from the call that made it.
  Value add(const std::string& op, const std::optional<std::string>& name, Keys keys);

 private:
  struct Entry {
    NodeSpec node;
    std::set<std::string> inputs;
  };

  Yaml graph_leading_to(const std::string& logit) const;

  sparsedist::Tracer tracer_;
  std::map<std::string, sparsedist::Value> values_;
  std::vector<Entry> entries_;
};

}  // namespace sparsedist::v1
