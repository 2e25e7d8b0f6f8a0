// The models that give a query and an item a vector each.

#include <fmt/format.h>

#include <cmath>

#include "lib/models/parts.hpp"
#include "lib/ops/sequence_ops.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// What one tower reads.
struct TowerInputs {
  std::vector<Named> vectors;  ///< nodes, by their columns' names
  std::optional<Value> numbers;

  bool empty() const { return vectors.empty() && !numbers; }
};

/// A history is pooled by its mean, which would otherwise drown the other fields.
template <class Wanted>
TowerInputs fields_of(Tracer& tracer, const ModelSpec& spec, Side side, const Wanted& is_wanted) {
  TowerInputs fields{.numbers = numbers(tracer, spec, side)};
  for (int f = 0; const Feature& feature : tracer.schema().features) {
    if (feature.is_of_item == (side == Side::item) && is_wanted(feature)) {
      const auto pooling = feature.is_history() ? std::optional(Pooling::mean) : std::nullopt;
      const Value vector = lookup(feature.table, feature_ids(tracer, f), {}, pooling);
      tracer.name(vector, feature.column);
      fields.vectors.push_back({feature.table + '.' + feature.column, vector.index()});
    }
    ++f;
  }
  return fields;
}

TowerInputs all_fields(Tracer& tracer, const ModelSpec& spec, Side side) {
  return fields_of(tracer, spec, side, [](const Feature&) { return true; });
}

/// The fields' sum. Those of another width get a layer first.
Value summed(Tracer& tracer, const std::string& name, const TowerInputs& fields, int width) {
  const LayerStart quiet{0.02F, 0};
  std::vector<Value> terms;
  for (const auto& [column, node] : fields.vectors) {
    const Value x(tracer, node);
    terms.push_back(x.width() == width ? x
                                       : linear(fmt::format("{}.{}", name, column), x, width, {},
                                                {.has_bias = false}));
  }
  if (fields.numbers) terms.push_back(linear(name + ".numbers", *fields.numbers, width, {}, quiet));
  return terms.size() == 1 ? terms[0] : sum(terms);
}

Value tower_over(Tracer& tracer, const std::string& name, const TowerInputs& fields, int width,
                 const ModelSpec& spec) {
  if (fields.empty()) throw InputError("no table or dense column describes the {}", name);
  const Value plain = summed(tracer, name, fields, width);
  if (spec.tower.empty()) return plain;
  std::vector<Value> parts;
  parts.reserve(fields.vectors.size() + 1);
  for (const Named& vector : fields.vectors) parts.emplace_back(tracer, vector.index);
  if (fields.numbers) parts.push_back(*fields.numbers);
  const Value hidden = hidden_layers(name + ".tower", concat(parts), spec.tower, spec);
  return sum({plain, linear(name + ".out", hidden, width, {}, {0.02F, 0})});
}

/// That of the widest table.
int width_of_towers(const Tracer& tracer) {
  constexpr int without_tables = 64;
  if (tracer.tables().empty()) return without_tables;
  return std::ranges::max(tracer.tables(), {}, &TableSpec::dim).dim;
}

/// A vector for each event, from its histories.
Value events_of(Tracer& tracer, int width) {
  TowerInputs events;
  for (int f = 0; const Feature& feature : tracer.schema().features) {
    if (feature.is_history()) {
      const Value vectors = lookup(feature.table, tokens(feature_ids(tracer, f)));
      tracer.name(vectors, feature.column);
      events.vectors.push_back({feature.table + '.' + feature.column, vectors.index()});
    }
    ++f;
  }
  if (events.empty()) throw InputError("it needs a table that reads a column of data.history");
  return summed(tracer, "events", events, width);
}

/// With what the sample's other columns add.
Value in_context(Value x, const ModelSpec& spec) {
  Tracer& tracer = x.tracer();
  // A user's id would let the model learn each sequence by heart.
  const TowerInputs context = fields_of(tracer, spec, Side::query, [](const Feature& feature) {
    return !feature.is_history() && !feature.is_user_id;
  });
  return context.empty() ? x : sum({x, repeat(summed(tracer, "query", context, x.width()), x)});
}

Value sequence_of_queries(Tracer& tracer, const ModelSpec& spec, int width) {
  const Value events = events_of(tracer, width);
  Value x = in_context(events, spec);
  x = dropout("positions.dropout", positions("positions", x, usual_length(x), std::sqrt(width)),
              spec.dropout);
  const auto block = spec.type == ModelType::hstu ? hstu_block : sasrec_block;
  for (int i = 0; i < spec.blocks; ++i)
    x = block(fmt::format("blocks.{}", i), x, spec.heads, spec.dropout);
  if (spec.shortcut == 0) return x;
  // Blocks need many events to learn that a user wants more of what they have had.
  const auto start = static_cast<float>(spec.shortcut * std::sqrt(width));
  const Value gains = repeat(learned_vector(tracer, "shortcut", width, start), events);
  return sum({x, product({gains, running_sum(events)})});
}

}  // namespace

Value retrieval_model(Tracer& tracer, const ModelSpec& spec) {
  const int width = width_of_towers(tracer);
  const auto tower = [&](const char* name, Side side) {
    return tower_over(tracer, name, all_fields(tracer, spec, side), width, spec);
  };
  const Value query =
      unit(reads_sequences(spec.type)
               ? sequence_of_queries(tracer, spec, width)
               : dropout("query.dropout", tower("query", Side::query), spec.dropout));
  const Value item = unit(tower("item", Side::item));
  if (!spec.popularity) return match(query, item);
  const Value wide_query = with_popularity(query);
  return match(wide_query, with_popularity(item));
}

}  // namespace sparsedist
