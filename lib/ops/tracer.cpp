#include "lib/ops/tracer.hpp"

#include <algorithm>

#include "lib/dense/call.hpp"
#include "lib/ops/checks.hpp"
#include "lib/ops/sequence_ops.hpp"

namespace sparsedist {
namespace {

/// Early values are fp32 and belong to their batch. This copies one among the model's activations.
const OpDef hand_over_op{.name = "hand_over", .forward = [](const Call& call) {
                           assign(call.stream, {call.output()}, call.input(0));
                         }};

void expect_output(const TaskSpec& task, Value output) {
  const Node& node = output.node();
  if (node.space != sample_space) {
    throw InputError("the output '{}' has {}, but needs one for each sample", node.name,
                     output.space().described());
  }
  if (node.kind != ValueKind::dense || node.width != task.width()) {
    throw InputError(
        "{}, but '{}' gives {}",
        task.column < 0 ? "the model must end in one logit"
                        : fmt::format("the task '{}' needs {} value(s)", task.name, task.width()),
        node.name, node.kind == ValueKind::ids ? "ids" : fmt::format("{} values", node.width));
  }
}

void expect_learned(const Node& node) {
  if (node.is_early() || node.op == &hand_over_op)
    throw InputError("the model's output '{}' depends on no parameter", node.name);
}

/// Those nodes that lead to an output or a loss.
std::vector<bool> needed_nodes(const Graph& graph) {
  std::vector<bool> is_needed(graph.nodes.size());
  for (const auto* ends : {&graph.outputs, &graph.losses}) {
    for (const Named& end : *ends) is_needed[end.index] = true;
  }
  for (auto index = std::ssize(is_needed) - 1; index >= 0; --index) {
    if (!is_needed[index]) continue;
    for (const int input : graph.nodes[index].inputs) is_needed[input] = true;
  }
  return is_needed;
}

}  // namespace

Tracer::Tracer(Schema schema, std::vector<TableSpec> tables)
    : graph_{std::move(schema), std::move(tables)} {}

int Tracer::table_index(const std::string& name) const {
  const auto table = std::ranges::find(graph_.tables, name, &TableSpec::name);
  if (table == graph_.tables.end()) throw InputError("there is no table '{}'", name);
  return static_cast<int>(table - graph_.tables.begin());
}

int Tracer::space(const RowSpace& wanted) {
  std::vector<RowSpace>& all = graph_.spaces;
  const auto found = std::ranges::find_if(all, [&](const RowSpace& one) {
    return one.kind == wanted.kind && one.lengths == wanted.lengths;
  });
  const auto index = static_cast<int>(found - all.begin());
  if (found == all.end()) all.push_back(wanted);
  return index;
}

int Tracer::item_space() {
  if (!schema().retrieval()) throw InputError("only a retrieval task has an item's side");
  return space({RowSpace::items});
}

void Tracer::add_table(TableSpec table) {
  if (std::ranges::count(graph_.tables, table.name, &TableSpec::name) > 0) {
    throw InputError("the model needs the name '{}' for a table of its own", table.name);
  }
  graph_.tables.push_back(std::move(table));
}

int Tracer::handed_to_model(int input) {
  const Node& early = node(input);
  return append({.name = early.name + "'",
                 .op = &hand_over_op,
                 .width = early.width,
                 .space = early.space,
                 .inputs = {input},
                 .depends_on = "the model's precision"});
}

int Tracer::append(Node node) {
  const int index = static_cast<int>(graph_.nodes.size());
  if (node.parameters.empty()) {
    const auto [earlier, is_new] = repeatable_.try_emplace(
        {node.op->name, node.settings, node.width, node.space, node.inputs}, index);
    if (!is_new) return earlier->second;
  }
  if (node.name.empty()) node.name = fmt::format("%{}", index);
  graph_.nodes.push_back(std::move(node));
  return index;
}

Value Tracer::add(Node node, const std::vector<Value>& inputs, std::vector<Parameter> parameters) {
  if (node.kind == ValueKind::dense && (node.width < 1 || node.width > widest)) {
    throw InputError("{} would be {} wide, but a width is from 1 to {}", node.label(), node.width,
                     widest);
  }
  if (!node.op->traits.sets_space && !inputs.empty()) {
    expect_one_space(node.op->name, inputs);
    node.space = inputs[0].node().space;
  }
  for (const Value input : inputs) {
    node.inputs.push_back(input.index());
    if (input.node().op->name == "match") throw InputError("match must be the last node");
    if (node.is_early()) node.depends_on = input.node().depends_on;
  }
  if (node.is_lookup()) node.depends_on = "table " + graph_.tables[node.table()].name;
  if (!parameters.empty()) {
    node.name.insert(0, prefix_);
    node.depends_on = node.name + '.' + parameters.front().name;
  }

  if (!node.is_early() && !node.is_lookup()) {
    for (int& input : node.inputs) {
      const Node& source = this->node(input);
      if (source.is_early() && source.kind == ValueKind::dense) input = handed_to_model(input);
    }
  }

  for (Parameter& parameter : parameters) {
    parameter.name = node.name + '.' + parameter.name;
    if (!parameter_names_.insert(parameter.name).second) {
      throw InputError("two layers are named '{}'", node.name);
    }
    node.parameters.push_back(static_cast<int>(graph_.parameters.size()));
    graph_.parameters.push_back(std::move(parameter));
  }
  return {*this, append(std::move(node))};
}

void Tracer::name(Value value, const std::string& name) {
  std::string& current = graph_.nodes[value.index()].name;
  if (current.starts_with('%')) current = name;
}

void Tracer::add_losses(Value output, int task, double share) {
  const std::vector<int> members = output.node().inputs;
  if (!output.node().op->traits.is_committee) {
    expect_learned(output.node());
    const int loss = task_loss(output, task, share).index();
    graph_.losses.push_back({schema().tasks[task].name, loss});
    return;
  }
  for (const int member : std::set(members.begin(), members.end())) {
    add_losses({*this, member}, task,
               share * std::ranges::count(members, member) / std::ssize(members));
  }
}

void Tracer::add_retrieval(Value output) {
  const std::string& name = schema().tasks[0].name;
  const Value loss = retrieval_loss(output);
  expect_learned(output.node());
  const std::vector<int>& towers = output.node().inputs;
  graph_.outputs = {{name, output.index()}, {"query", towers[0]}, {"item", towers[1]}};
  graph_.losses = {{name, loss.index()}};
  graph_.spaces[item_space()].rows_per_sample =
      Value(*this, loss.node().inputs[0]).space().rows_per_sample;
}

Graph Tracer::finish(const std::vector<Value>& outputs,
                     const std::map<std::string, Calibration>& calibration) && {
  for (const auto& [name, line] : calibration) {
    if (std::ranges::count(schema().tasks, name, &TaskSpec::name) == 0)
      throw InputError("model.calibration names '{}', which is no task", name);
  }
  for (int t = 0; const TaskSpec& task : schema().tasks) {
    if (task.type == TaskType::retrieval) {
      add_retrieval(outputs[t]);
      break;
    }
    expect_output(task, outputs[t]);
    const auto line = calibration.find(task.name);
    const Value given =
        line == calibration.end() ? outputs[t] : calibrated(outputs[t], line->second);
    graph_.outputs.push_back({task.name, given.index()});
    add_losses(outputs[t], t, 1);
    ++t;
  }

  const std::vector<bool> is_needed = needed_nodes(graph_);
  Graph kept{std::move(graph_.schema), std::move(graph_.tables), {}, {}, graph_.spaces};
  std::vector<int> new_index(graph_.nodes.size());
  for (std::size_t index = 0; index < graph_.nodes.size(); ++index) {
    if (!is_needed[index]) continue;
    Node& node = graph_.nodes[index];
    for (int& input : node.inputs) input = new_index[input];
    for (int& parameter : node.parameters) {
      kept.parameters.push_back(std::move(graph_.parameters[parameter]));
      parameter = static_cast<int>(kept.parameters.size()) - 1;
    }
    new_index[index] = static_cast<int>(kept.nodes.size());
    kept.nodes.push_back(std::move(node));
  }
  for (const auto& [name, index] : graph_.outputs) kept.outputs.push_back({name, new_index[index]});
  for (const auto& [name, index] : graph_.losses) kept.losses.push_back({name, new_index[index]});
  return kept;
}

}  // namespace sparsedist
