// DIN: the candidate decides how much each earlier event counts.

#include <fmt/format.h>

#include <map>

#include "lib/models/parts.hpp"
#include "lib/ops/sequence_ops.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// A sequence, and the feature with the same kind of value for the sample itself, if there is one.
struct Pairing {
  int feature;
  std::optional<int> candidate;
};

/// Without histories, a table's first column is the candidate of its others.
std::vector<Pairing> pairings_of(const Tracer& tracer) {
  const std::vector<Feature>& features = tracer.schema().features;
  const auto dim = [&](const Feature& one) {
    return tracer.tables()[tracer.table_index(one.table)].dim;
  };
  const bool has_histories = std::ranges::any_of(features, &Feature::is_history);
  std::vector<Pairing> all;
  for (int f = 0; f < std::ssize(features); ++f) {
    const Feature& own = features[f];
    std::optional<int> candidate;
    for (int c = 0; c < std::ssize(features); ++c) {
      const Feature& other = features[c];
      const bool shares_table = other.table == own.table;
      if (has_histories ? other.column == own.history.of && dim(other) == dim(own) &&
                              (shares_table || !candidate)
                        : shares_table && c < f && !candidate) {
        candidate = c;
      }
    }
    if (own.is_history() || candidate) all.push_back({f, candidate});
  }
  return all;
}

/// The published layer also reads c - h, which adds nothing beside c and h.
Value weights_of_events(const std::string& name, Value candidate, Value paired, Value events,
                        const ModelSpec& spec) {
  const Value c = repeat(candidate, events);
  Value x = concat({c, events, product({c, paired})});
  for (std::size_t i = 0; i < spec.attention.size(); ++i)
    x = linear(fmt::format("{}.{}", name, i), x, spec.attention[i], Activation::relu);
  return softmax(linear(name + ".out", x, 1, Activation::none, {.has_bias = false}));
}

}  // namespace

std::vector<Value> attended_vectors(Tracer& tracer, const ModelSpec& spec) {
  const std::vector<Feature>& features = tracer.schema().features;
  std::vector<Value> vectors = feature_vectors(tracer);
  const auto events_of = [&](int f) {
    return lookup(features[f].table, tokens(feature_ids(tracer, f)));
  };
  const std::vector<Pairing> pairings = pairings_of(tracer);
  if (std::ranges::none_of(pairings, [](auto& one) { return one.candidate.has_value(); })) {
    throw InputError(
        "it needs a column of data.history and the column that it is of, or a table with two "
        "columns: a candidate and a list");
  }
  std::map<int, std::vector<Pairing>> by_space;
  for (const Pairing& one : pairings) by_space[events_of(one.feature).node().space].push_back(one);

  for (const auto& [space, together] : by_space) {
    std::vector<Value> candidates, paired, events;
    for (const auto& [feature, candidate] : together) {
      events.push_back(events_of(feature));
      if (!candidate) continue;
      candidates.push_back(vectors[*candidate]);
      paired.push_back(events.back());
    }
    std::optional<Value> weights;
    if (!candidates.empty() && !spec.attention.empty()) {
      weights = weights_of_events("attention." + features[together[0].feature].column,
                                  concat(candidates), concat(paired), concat(events), spec);
    }
    for (const Pairing& one : together)
      vectors[one.feature] =
          pool(events_of(one.feature), weights ? Reduction::sum : Reduction::mean, weights);
  }
  return vectors;
}

}  // namespace sparsedist
