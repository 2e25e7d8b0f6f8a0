#include <nlohmann/json.hpp>

#include "io/data/read/cells.hpp"
#include "io/onnx/export.hpp"
#include "io/onnx/inputs.hpp"

namespace sparsedist::exporting {
namespace {

using Json = nlohmann::ordered_json;

Json describe_ids(const Subject& subject, int feature) {
  const DataSpec& spec = subject.data;
  const FeatureSpec& read = spec.features[feature];
  const bool is_libsvm = spec.format == DataFormat::libsvm;
  Json keys{{"column", read.source()},
            {"ids", name_of(read.ids)},
            {"split", is_libsvm ? " " : read.split},
            {"weighted", is_libsvm || read.is_weighted},
            {"ignore", read.ignore},
            {"missing", Missing(spec, read.source(), read.ids == IdKind::hash).spellings()}};
  if (read.ids == IdKind::index) keys["rows"] = read.rows;
  if (read.is_history()) keys["history"] = read.history.length;
  if (subject.graph.schema.features[feature].is_user_id) keys["is_user"] = true;
  return keys;
}

}  // namespace

std::string describe_inputs(const Subject& subject, const std::vector<std::string>& inputs,
                            const std::string& stamp) {
  const DataSpec& spec = subject.data;
  const auto has = [&](const std::string& name) { return std::ranges::count(inputs, name) > 0; };
  Json all{{"format_version", 1},
           {"model", stamp},
           {"hash", "XXH3-64, seed 0, of the id's usual spelling in UTF-8"},
           {"normalize", spec.normalize},
           {"dense", Json::object()},
           {"ids", Json::object()}};
  if (spec.decimal) all["decimal"] = name_of(*spec.decimal);
  for (const DenseColumn& column : spec.dense) {
    if (has("dense/" + column.name))
      all["dense"][column.name] = {{"missing", Missing(spec, column.name).spellings()}};
  }
  for (int f = 0; f < std::ssize(spec.features); ++f) {
    const std::string name = input_name(spec, f);
    if (has("lengths/" + name) || has("events/" + name))
      all["ids"][name] = describe_ids(subject, f);
  }
  if (!spec.user.empty() && (spec.retrieval() || !spec.histories.empty())) {
    const auto describe = [&](const std::string& column, bool holds_names) {
      return Json{{"column", column}, {"missing", Missing(spec, column, holds_names).spellings()}};
    };
    all["events"]["user"] = describe(spec.user, true);
    if (spec.retrieval()) all["events"]["item"] = describe(spec.item, true);
    if (!spec.time.empty()) all["events"]["time"] = describe(spec.time, false);
  }
  return all.dump(1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sparsedist::exporting
