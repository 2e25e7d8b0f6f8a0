// Where the two towers of a retrieval model meet.

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"
#include "lib/ops/sequence_ops.hpp"

namespace sparsedist {
namespace {

/// The first new column is 1 for a query. For an item it is the logarithm of its count over the
/// mean count, both plus one, in the units of a score. The others only keep rows aligned.
void popularity_forward(const Call& call) {
  const Matrix x = call.input(0), y = call.output(), prior = y.slice(x.columns, 1);
  assign(call.stream, {y.slice(0, x.columns)}, x);
  fill(call.stream, y.slice(x.columns, y.columns - x.columns), 0);
  if (call.space().kind != RowSpace::items) return fill(call.stream, prior, 1);
  const Schema& schema = call.frame.graph().schema;
  const ItemRows& items = call.frame.items();
  const double mean = items.events() / schema.catalogue->size() + 1;
  write_log_shares(call.stream, prior, items.candidates(),
                   {.scale = static_cast<float>(schema.retrieval()->temperature),
                    .slope = static_cast<float>(items.events() / mean),
                    .floor = static_cast<float>(1 / mean)});
}

void popularity_backward(const Call& call) {
  if (const auto dx = call.input_gradient(0))
    assign(call.stream, *dx, call.output_gradient().slice(0, dx->columns));
}

Value trace_match(NodeKeys& keys) {
  const std::vector<Value> in = keys.nodes("in", 2);
  return match(in[0], in[1]);
}

void match_forward(const Call& call) {
  dot_with_last(call.stream, call.input_tokens(1), call.output(), call.input(0), call.input(1));
}

/// The pipeline has filled the pool, and will return its gradient.
void retrieval_loss_backward(const Call& call) {
  const Schema& schema = call.frame.graph().schema;
  const RetrievalSpec& spec = *schema.retrieval();
  NegativePool& pool = call.workspace().negatives;
  const double weight = call.frame.global_weights[0];
  const bool corrects = spec.log_q && spec.in_batch;  // a uniform chance cancels
  const SoftmaxTerms terms{
      .queries = call.input(0),
      .count = call.input_tokens(1).count,
      .weights = spec.every_place ? nullptr : call.frame.batch().weights(),
      .items = call.input(1),
      .own = call.frame.items().candidates(),
      .pool = pool.vectors,
      .negatives = pool.candidates.data(),
      .temperature = static_cast<float>(spec.temperature),
      .in_batch = corrects ? static_cast<float>(pool.targets) : 0,
      .draws = corrects ? static_cast<float>(1.0 * spec.draws / schema.catalogue->size()) : 1,
      .scale = weight > 0 ? schema.tasks[0].weight / weight : 0};
  const std::int64_t queries = spec.every_place ? call.input_tokens(0).count : terms.queries.rows;
  if (queries != terms.count)
    throw Error("a batch has {} queries for {} items", queries, terms.count);
  softmax_loss(call.stream, terms,
               {call.input_gradient(0).value_or(Target{}),
                call.input_gradient(1).value_or(Target{}), pool.gradient},
               call.loss(), call.workspace().multiplier, pool.scratch);
}

const OpDef retrieval_loss_op{
    .name = "retrieval_loss", .backward = retrieval_loss_backward, .traits = {.sets_space = true}};

}  // namespace

extern const OpDef match_op{"match",     "in: [query, item]",
                            trace_match, match_forward,
                            {},          {.can_widen = true, .sets_space = true}};

extern const OpDef popularity_op{"popularity", "in: query",
                                 [](NodeKeys& keys) { return with_popularity(keys.input()); },
                                 popularity_forward, popularity_backward};

Value with_popularity(Value x) {
  if (!x.tracer().schema().retrieval())
    throw InputError("popularity needs a task of type retrieval");
  return x.tracer().add({.op = &popularity_op, .width = round_up(x.width() + 1, aligned_columns)},
                        {x});
}

Value match(Value query, Value item) {
  if (!query.tracer().schema().retrieval())
    throw InputError("match needs a task of type retrieval");
  expect_one_width("match", {query, item});
  if (query.space().kind == RowSpace::items || item.space().kind != RowSpace::items) {
    throw InputError("match needs a query and then an item, but '{}' has {} and '{}' has {}",
                     query.node().name, query.space().described(), item.node().name,
                     item.space().described());
  }
  if (query.space().kind == RowSpace::tokens) query = pool(query, Reduction::last);
  return query.tracer().add({.op = &match_op, .width = 1}, {query, item});
}

Value retrieval_loss(Value matched) {
  Tracer& tracer = matched.tracer();
  if (matched.node().op != &match_op) {
    throw InputError("a retrieval model must end in a match of a query and an item, unlike '{}'",
                     matched.node().name);
  }
  Value query(tracer, matched.node().inputs[0]);
  const Value item(tracer, matched.node().inputs[1]);
  if (tracer.schema().retrieval()->every_place) {
    const Node& last = query.node();
    const bool is_of_tokens = last.op->name == "pool" && last.inputs.size() == 1 &&
                              last.setting<Named>("by").name == name_of(Reduction::last);
    if (is_of_tokens) query = {tracer, last.inputs[0]};
    if (query.space().longest == 0)
      throw InputError("every_place needs a query for each event of a history");
  }
  return tracer.add({.op = &retrieval_loss_op, .kind = ValueKind::loss}, {query, item});
}

}  // namespace sparsedist
