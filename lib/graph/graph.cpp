#include "lib/graph/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sparsedist {
namespace {

std::string timing_of(const Graph& graph, const Node& node) {
  if (node.is_early()) return "early";
  if (!node.is_lookup()) return "";
  for (const int input : node.inputs) {
    const Node& source = graph.nodes[input];
    if (source.is_early()) continue;
    return fmt::format("inline: its {} depend on {}",
                       source.kind == ValueKind::ids ? "ids" : "weights", source.depends_on);
  }
  return "hoisted";
}

std::string inputs_of(const Graph& graph, const Node& node) {
  constexpr std::size_t most_listed = 4;
  std::string list;
  for (std::size_t i = 0; i < std::min(node.inputs.size(), most_listed); ++i) {
    list += (i == 0 ? " of " : ", ") + graph.nodes[node.inputs[i]].name;
  }
  if (node.inputs.size() > most_listed) {
    list += fmt::format(" and {} more", node.inputs.size() - most_listed);
  }
  return list;
}

std::string shown(const Named& named) { return named.name; }
std::string shown(const std::vector<float>& list) {
  return fmt::format("{}", fmt::join(list, ","));
}
std::string shown(const auto& scalar) { return fmt::format("{}", scalar); }

}  // namespace

std::string RowSpace::described() const {
  if (kind == tokens) return "a row for each token of " + name;
  return kind == items ? "a row for each item" : "a row for each sample";
}

std::string Node::label() const {
  std::vector<std::string> values(settings.size());
  std::ranges::transform(settings, values.begin(), [](const Setting& one) {
    return std::visit([](const auto& value) { return shown(value); }, one.value);
  });
  if (values.empty()) return std::string(op->name);
  return fmt::format("{}({})", op->name, fmt::join(values, ", "));
}

bool Graph::is_hoisted(const Node& lookup) const {
  return std::ranges::all_of(lookup.inputs, [&](int input) { return nodes[input].is_early(); });
}

std::string describe(const Graph& graph) {
  std::size_t longest_name = 4;
  for (const Node& node : graph.nodes) longest_name = std::max(longest_name, node.name.size());

  std::string text = fmt::format("{:{}}  {:>5}  operation\n", "node", longest_name, "width");
  int lookups = 0;
  int hoisted = 0;
  for (const Node& node : graph.nodes) {
    const std::string timing = timing_of(graph, node);
    std::string width = std::to_string(node.width);
    if (node.kind != ValueKind::dense) width = node.kind == ValueKind::ids ? "ids" : "loss";
    const std::string rows =
        node.space == sample_space ? "" : ", " + graph.spaces[node.space].described();
    text += fmt::format("{:{}}  {:>5}  {}{}{}{}\n", node.name, longest_name, width, node.label(),
                        inputs_of(graph, node), rows, timing.empty() ? "" : "  [" + timing + "]");
    lookups += node.is_lookup();
    hoisted += node.is_lookup() && graph.is_hoisted(node);
  }
  std::int64_t parameters = 0;
  for (const Parameter& parameter : graph.parameters) parameters += parameter.size();
  return text + fmt::format(
                    "{} dense parameters; {} of {} lookups hoisted. Early nodes run once a "
                    "batch, in input_post_proc.\n",
                    parameters, hoisted, lookups);
}

}  // namespace sparsedist
