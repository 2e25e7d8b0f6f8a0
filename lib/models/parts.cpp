#include "lib/models/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "lib/models/models.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr int widest_first_order = 32;

Value hidden_layer(const std::string& name, Value x, int width, const ModelSpec& spec) {
  if (!spec.batch_norm) return linear(name, x, width, Activation::relu);
  x = linear(name, x, width, Activation::none, {.has_bias = false});
  return activation(batch_norm(name + ".norm", x), Activation::relu);
}

bool are_alike(const std::vector<Value>& vectors) {
  return vectors.size() > 1 &&
         std::ranges::all_of(vectors, [&](Value x) { return x.width() == vectors[0].width(); });
}

/// The output that predicts the task's mean.
float output_at_mean(const TaskSpec& task) {
  const bool is_logit = task.type == TaskType::binary || task.type == TaskType::rate;
  if (!is_logit || task.mean <= 0 || task.mean >= 1) return 0;
  return static_cast<float>(std::log(task.mean / (1 - task.mean)));
}

}  // namespace

Value hidden_layers(const std::string& name, Value x, std::span<const int> widths,
                    const ModelSpec& spec) {
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const std::string layer = fmt::format("{}.{}", name, i);
    x = dropout(layer + ".dropout", hidden_layer(layer, x, widths[i], spec), spec.dropout);
  }
  return x;
}

std::optional<Value> numbers(Tracer& tracer, const ModelSpec& spec, Side side) {
  bool has_any = false, has_ramps = false;
  for (const DenseColumn& column : tracer.schema().dense) {
    if (side_of(column) != side) continue;
    has_any = true;
    has_ramps |= spec.bins > 0 && column.transform == DenseTransform::quantile;
  }
  if (!has_any) return std::nullopt;
  const Value plain = dense_columns(tracer, side);
  return has_ramps ? concat({ramps(tracer, spec.bins, side), plain}) : plain;
}

std::optional<Value> bottom(Tracer& tracer, const ModelSpec& spec, std::vector<int> widths) {
  const std::optional<Value> x = numbers(tracer, spec);
  if (!x && !spec.bottom.empty())
    throw InputError("the data has no dense columns, so there can be no `bottom`");
  if (!spec.bottom.empty()) widths = spec.bottom;
  if (!x || widths.empty()) return x;
  const Value hidden =
      hidden_layers("bottom", *x, std::span(widths).first(widths.size() - 1), spec);
  return hidden_layer(fmt::format("bottom.{}", widths.size() - 1), hidden, widths.back(), spec);
}

std::vector<Value> feature_vectors(Tracer& tracer) {
  std::vector<Value> all;
  for (int f = 0; const Feature& feature : tracer.schema().features) {
    all.push_back(lookup(feature.table, feature_ids(tracer, f++)));
    tracer.name(all.back(), feature.column);
  }
  return all;
}

std::optional<Value> affordable_dots(const std::vector<Value>& vectors) {
  constexpr std::size_t most_paired = 64;
  if (!are_alike(vectors) || vectors.size() > most_paired) return std::nullopt;
  return dot_interaction(vectors);
}

Value head(const std::string& name, Value x, const TaskSpec& task) {
  return linear(name, x, task.width(), Activation::none, {.bias = output_at_mean(task)});
}

std::span<const int> hidden_top(const ModelSpec& spec) {
  if (spec.top.empty() || spec.top.back() != 1)
    throw InputError("`top` must end in a layer of width 1");
  return std::span(spec.top).first(spec.top.size() - 1);
}

Outputs top(Value x, const ModelSpec& spec) {
  x = hidden_layers("top", x, hidden_top(spec), spec);
  const std::string last = fmt::format("top.{}", spec.top.size() - 1);
  // Without the additions that are ours, the published models start as TorchRec's do.
  const bool is_as_published =
      spec.type != ModelType::pnn && spec.type != ModelType::din && !spec.wide;
  Outputs outputs;
  for (const TaskSpec& task : x.tracer().schema().tasks) {
    const bool is_label = task.column < 0;
    outputs.push_back(is_label && is_as_published
                          ? linear(last, x, 1)
                          : head(is_label ? last : "tasks." + task.name, x, task));
  }
  return outputs;
}

std::vector<Value> first_order_terms(Tracer& tracer, const ModelSpec& spec) {
  const int width = output_width(tracer.schema());
  if (width > widest_first_order) return {};
  // The copies of a model share them.
  for (TableSpec table : tracer.prefix().empty() ? tracer.tables() : std::vector<TableSpec>()) {
    table.name += ".linear";
    table.dim = width;
    if (table.wide_optimizer) table.optimizer = table.wide_optimizer;
    if (std::exchange(table.is_frozen, false)) table.sharding = Sharding::automatic;
    table.init.clear();
    if (table.tail) table.tail->dim = std::min(table.tail->dim, width);
    if (spec.wide) table.scale = 0;
    tracer.add_table(std::move(table));
  }
  std::vector<Value> terms;
  for (int f = 0; const Feature& feature : tracer.schema().features)
    terms.push_back(lookup(feature.table + ".linear", feature_ids(tracer, f++)));
  return terms;
}

std::optional<Value> pair_term(const std::string& name, const std::vector<Value>& vectors) {
  if (!are_alike(vectors)) return std::nullopt;
  const int width = output_width(vectors[0].tracer().schema());
  if (width == 1) return fm_interaction(vectors);
  const std::optional<Value> dots = affordable_dots(vectors);
  if (!dots) return std::nullopt;
  return linear(name, *dots, width, Activation::none, {.has_bias = false});
}

Outputs wide_model(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Value> vectors = feature_vectors(tracer);
  std::vector<Value> terms = first_order_terms(tracer, spec), inputs;
  if (terms.empty()) inputs = vectors;  // in their place
  if (const auto x = numbers(tracer, spec)) inputs.push_back(*x);
  if (const auto pairs = pair_term("wide.pairs", vectors)) terms.push_back(*pairs);

  Outputs outputs = terms.empty() ? Outputs{} : cut_for_tasks(sum(terms));
  for (std::size_t t = 0; const TaskSpec& task : tracer.schema().tasks) {
    const std::string name = "wide.tasks." + task.name;
    const float start = output_at_mean(task);
    const Value own =
        inputs.empty() ? learned_vector(tracer, name, task.width(), start)
                       : linear(name, concat(inputs), task.width(), Activation::none, {0, start});
    if (terms.empty()) {
      outputs.push_back(own);
    } else {
      outputs[t] = sum({own, outputs[t]});
    }
    ++t;
  }
  return outputs;
}

}  // namespace sparsedist
