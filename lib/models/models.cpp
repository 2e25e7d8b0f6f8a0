#include "lib/models/models.hpp"

#include <fmt/format.h>

#include "lib/models/parts.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// What the dense columns give, if there are any, and then each feature's pooled vector. If they
/// are to be `paired`, the former get a layer as wide as the latter, unless the job lists others.
std::vector<Value> fields(Tracer& tracer, const ModelSpec& spec, bool paired) {
  std::vector<int> widths;
  if (const auto& features = tracer.schema().features; paired && !features.empty())
    widths = {tracer.tables()[tracer.table_index(features[0].table)].dim};
  std::vector<Value> all;
  if (const auto x = bottom(tracer, spec, widths)) all.push_back(*x);
  std::ranges::copy(feature_vectors(tracer), std::back_inserter(all));
  if (all.empty())
    throw InputError("it has nothing to learn from: name some tables or dense columns");
  return all;
}

Outputs dlrm(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Value> x = fields(tracer, spec, true);
  if (x.size() == 1) return top(x[0], spec);  // nothing to pair it with
  const Value dots = dot_interaction(x);
  return top(tracer.schema().dense.empty() ? dots : concat({x[0], dots}), spec);
}

Outputs dcnv2(Tracer& tracer, const ModelSpec& spec) {
  const Value z0 = concat(fields(tracer, spec, false));
  Value z = z0;
  for (int layer = 0; layer < spec.cross.layers; ++layer)
    z = cross(fmt::format("cross.{}", layer), z0, z, spec.cross.rank);
  return top(z, spec);
}

Outputs deepfm(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Value> x = fields(tracer, spec, true);
  const int width = output_width(tracer.schema());
  std::vector<Value> terms;
  if (const auto plain = numbers(tracer, spec)) terms.push_back(linear("linear", *plain, width));
  if (!spec.wide) std::ranges::copy(first_order_terms(tracer, spec), std::back_inserter(terms));
  if (x.size() > 1) {
    if (const auto pairs = width == 1 ? fm_interaction(x) : pair_term("pairs", x))
      terms.push_back(*pairs);
  }
  terms.push_back(concat(top(concat(x), spec)));
  return cut_for_tasks(sum(terms));
}

/// The vectors come first, where the lookups can write them in place.
Value with_products(Tracer& tracer, const ModelSpec& spec) {
  std::vector<Value> x = fields(tracer, spec, false);
  if (!tracer.schema().dense.empty()) std::ranges::rotate(x, x.begin() + 1);
  const std::vector<Value> vectors =
      spec.type == ModelType::din ? attended_vectors(tracer, spec) : feature_vectors(tracer);
  std::ranges::copy(vectors, x.begin());
  if (const auto dots = affordable_dots(vectors)) x.push_back(*dots);
  return concat(x);
}

Outputs deep_model(Tracer& tracer, const ModelSpec& spec) {
  if (spec.type == ModelType::dlrm) return dlrm(tracer, spec);
  if (spec.type == ModelType::dcnv2) return dcnv2(tracer, spec);
  if (spec.type == ModelType::deepfm) return deepfm(tracer, spec);
  const Value x = with_products(tracer, spec);
  if (spec.type == ModelType::mmoe) return mmoe(x, spec);
  return spec.type == ModelType::ple ? ple(x, spec) : top(x, spec);
}

}  // namespace

Graph trace_model(const ModelSpec& spec, const Schema& schema,
                  const std::vector<TableSpec>& tables) {
  if (spec.type == ModelType::custom) return trace_custom_model(spec, schema, tables);
  try {
    Tracer tracer(schema, tables);
    if (retrieves(spec.type) != (schema.retrieval() != nullptr)) {
      throw InputError("{}", schema.retrieval()
                                 ? "a retrieval task needs two_tower, sasrec, hstu or custom"
                                 : "it needs a task of type retrieval, in place of a label");
    }
    if (schema.retrieval()) return std::move(tracer).finish({retrieval_model(tracer, spec)});
    std::vector<Outputs> members(schema.tasks.size());
    const auto enlist = [&](const Outputs& outputs) {
      for (std::size_t t = 0; t < members.size(); ++t) members[t].push_back(outputs[t]);
    };
    enlist(deep_model(tracer, spec));
    if (spec.wide) enlist(wide_model(tracer, spec));
    for (int copy = 1; copy < spec.copies; ++copy) {
      tracer.set_prefix(fmt::format("copies.{}.", copy));
      enlist(deep_model(tracer, spec));
    }
    Outputs outputs;
    std::ranges::transform(members, std::back_inserter(outputs), committee);
    return std::move(tracer).finish(outputs, spec.calibration);
  } catch (const InputError& error) {
    throw InputError("{}{}model {}: {}", spec.place, spec.place.empty() ? "" : ": ",
                     name_of(spec.type), error.what());
  }
}

}  // namespace sparsedist
