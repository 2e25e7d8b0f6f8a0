// Retrieval and the models of sequences, written out for small_log's columns.

#include <bit>
#include <numeric>

#include "lib/batch/item_rows.hpp"
#include "tests/lib/support/reference_layers.hpp"
#include "tests/lib/support/small_log.hpp"

namespace sparsedist::testing {
namespace {

using Sequence = std::vector<Vector>;

Vector added(Vector a, const Vector& b, const Real& factor = 1) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + factor * b[i];
  return a;
}

Vector scaled(const Vector& x, const Real& factor) { return added(Vector(x.size()), x, factor); }

Vector multiplied(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] * b[i];
  return a;
}

Real dot_of(const Vector& a, const Vector& b) { return total(multiplied(a, b)); }

Vector at_length_one(const Vector& x) {
  const Real squares = dot_of(x, x);
  return squares.value < 1e-12 ? Vector(x.size()) : scaled(x, power(squares, -0.5));
}

Vector normalised(const Vector& x, double epsilon) {
  const Vector centred = added(x, Vector(x.size(), total(x)), -1.0 / x.size());
  return scaled(centred, power(dot_of(centred, centred) * (1.0 / x.size()) + epsilon, -0.5));
}

Vector silu_of(const Vector& x) { return multiplied(x, activated(x, "sigmoid")); }

Vector softmax_of(Vector x) {
  for (Real& value : x) value = exponential(value);
  return scaled(x, power(total(x), -1));
}

struct LogPass : SamplePass {
  const ModelSpec& model = experiment.model;
  static constexpr int width = 8;

  /// The same pass, with another row's randomness.
  SamplePass keyed(std::int64_t key) const {
    SamplePass other = *this;
    other.row = key;
    return other;
  }
  Vector drop_at(std::size_t place, const std::string& name, const Vector& x) const {
    return keyed(token_key(row, place)).dropout(name, x, model.dropout);
  }

  Sequence events(const std::string& name, int column, int counts_column) {
    Sequence x;
    for (auto next = sample().bags[column].begin();
         const auto count : sample().bags[counts_column]) {
      x.push_back(pool(table(name), {next, next + count}));
      next += count;
    }
    return x;
  }

  Vector mean_of(const std::string& name, int column) {
    const Ids& ids = sample().bags[column];
    return scaled(pool(table(name), ids), ids.empty() ? 0 : 1.0 / ids.size());
  }

  /// `fields` are the input of its hidden layers, if it has any.
  Vector tower(const std::string& name, const Vector& sum, Vector fields, std::int64_t key) {
    for (std::size_t i = 0; i < model.tower.size(); ++i) {
      const std::string layer = name + ".tower." + std::to_string(i);
      fields = activated(linear(layer, fields, model.tower[i]), "relu");
      fields = keyed(key).dropout(layer + ".dropout", fields, model.dropout);
    }
    return model.tower.empty() ? sum : added(sum, linear(name + ".out", fields, width));
  }

  Vector item(std::uint32_t number, std::int64_t key) {
    const Catalogue& catalogue = *experiment.schema.catalogue;
    const auto pooled = [&](const char* name, int column) {
      const auto& [offsets, ids] = catalogue.bags[column];
      return pool(table(name), {ids.begin() + offsets[number], ids.begin() + offsets[number + 1]});
    };
    const Vector own = pooled("item", log_columns::item), kind = pooled("kind", log_columns::kind);
    const Vector price{catalogue.dense[2 * number + 1]};
    const Vector sum = added(added(own, times("item.kind.kind.weight", kind, width)),
                             linear("item.numbers", price, width));
    return at_length_one(tower("item", sum, joined({own, kind, price}), key));
  }

  Vector query_of_tower() {
    const Vector user = pool(table("user"), sample().bags[log_columns::user]);
    const Vector seen = mean_of("item", log_columns::seen),
                 kinds = mean_of("kind", log_columns::kinds);
    const Vector age{sample().dense[0]};
    const Vector sum =
        added(added(added(user, seen), times("query.kind.kinds.weight", kinds, width)),
              linear("query.numbers", age, width));
    return dropout("query.dropout", tower("query", sum, joined({user, seen, kinds, age}), row),
                   model.dropout);
  }

  Real bias_between(const std::string& name, int i, int j) {
    const Ids& stamps = sample().bags[log_columns::times];
    const double age = std::bit_cast<double>(stamps[i]) - std::bit_cast<double>(stamps[j]);
    const int doublings = age < 1 ? 0 : std::ilogb(age);
    const int bucket = age < 1 ? 0 : 1 + 2 * doublings + (age >= std::ldexp(1.5, doublings));
    return weight(name + ".by_distance", i - j) + weight(name + ".by_age", bucket);
  }

  Vector attend(const std::string& name, int i, const Vector& query, const Sequence& keys,
                const Sequence& values) {
    const int size = width / model.heads;
    Sequence heads;
    for (int h = 0; h < model.heads; ++h) {
      const auto part = [&](const Vector& x) { return Vector(&x[h * size], &x[h * size] + size); };
      Vector z;
      for (int j = 0; j <= i; ++j) z.push_back(dot_of(part(query), part(keys[j])));
      if (model.type == ModelType::hstu) {
        for (int j = 0; j <= i; ++j) z[j] = z[j] + bias_between(name, i, j);
        z = scaled(silu_of(z), 1.0 / experiment.schema.features[log_columns::seen].history.length);
      } else {
        z = softmax_of(scaled(z, 1 / std::sqrt(size)));
        const Random mask = Random(experiment.seed, name).at(step).at(token_key(row, i)).at(h);
        const auto rate = static_cast<float>(model.dropout);
        for (int j = 0; j <= i; ++j) z[j] = z[j] * (mask.uniform(j) < rate ? 0 : 1.0 / (1 - rate));
      }
      Vector& y = heads.emplace_back(size);
      for (int j = 0; j <= i; ++j) y = added(y, part(values[j]), z[j]);
    }
    return joined(heads);
  }

  void sasrec_block(const std::string& name, Sequence& x) {
    Sequence keys, values;
    for (int i = 0; i < std::ssize(x); ++i) {
      const Vector z = normalised(x[i], 1e-8);
      keys.push_back(times(name + ".keys.weight", x[i], width));
      values.push_back(linear(name + ".values", x[i], width));
      const Vector mixed =
          attend(name + ".attention", i, linear(name + ".queries", z, width), keys, values);
      const Vector f = normalised(added(z, linear(name + ".out", mixed, width)), 1e-8);
      const Vector inner =
          drop_at(i, name + ".inner.dropout", activated(linear(name + ".inner", f, width), "relu"));
      x[i] = added(f, drop_at(i, name + ".outer.dropout", linear(name + ".outer", inner, width)));
    }
  }

  void hstu_block(const std::string& name, Sequence& x) {
    Sequence keys, values;
    for (int i = 0; i < std::ssize(x); ++i) {
      const Vector z = normalised(x[i], 1e-6);
      const auto part = [&](const std::string& which) {
        return silu_of(times(name + which + ".weight", z, width));
      };
      keys.push_back(part(".keys"));
      values.push_back(part(".values"));
      const Vector mixed = attend(name + ".attention", i, part(".queries"), keys, values);
      const Vector gated = multiplied(part(".gates"), normalised(mixed, 1e-6));
      x[i] = added(x[i], linear(name + ".out", drop_at(i, name + ".dropout", gated), width));
    }
  }

  /// What a query's match with the item gains.
  double prior_of(std::uint32_t number) const {
    if (!model.popularity) return 0;
    const std::vector<std::int64_t>& had = experiment.schema.catalogue->counts;
    const double mean = std::accumulate(had.begin(), had.end(), 0.0) / had.size();
    return experiment.schema.retrieval()->temperature * std::log((had[number] + 1) / (mean + 1));
  }

  Sequence queries() {
    if (model.type == ModelType::two_tower) return {query_of_tower()};
    Sequence x = events("item", log_columns::seen, log_columns::seen_counts);
    const Sequence kinds = events("kind", log_columns::kinds, log_columns::kind_counts);
    Sequence sums;
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = added(x[i], times("events.kind.kinds.weight", kinds[i], width));
      sums.push_back(i == 0 ? x[i] : added(sums.back(), x[i]));
      x[i] = added(x[i], linear("query.numbers", {sample().dense[0]}, width));
      for (int d = 0; d < width; ++d)
        x[i][d] = std::sqrt(width) * x[i][d] + weight("positions.weight", i * width + d);
      x[i] = drop_at(i, "positions.dropout", x[i]);
    }
    for (int block = 0; block < model.blocks; ++block) {
      const std::string name = "blocks." + std::to_string(block);
      model.type == ModelType::hstu ? hstu_block(name, x) : sasrec_block(name, x);
    }
    for (std::size_t i = 0; i < x.size() && model.shortcut > 0; ++i) {
      for (int d = 0; d < width; ++d)
        x[i][d] = x[i][d] + weight("shortcut.weight", d) * sums[i][d] * (1 / std::sqrt(i + 1));
    }
    return x;
  }
};

struct ItemInStep {
  std::uint32_t number;
  Vector vector;
};

}  // namespace

void attend_to_history(const SamplePass& sample, std::vector<Vector>& vectors) {
  LogPass pass{sample};
  const Sequence seen = pass.events("item", log_columns::seen, log_columns::seen_counts);
  const Sequence kinds = pass.events("kind", log_columns::kinds, log_columns::kind_counts);
  const Vector candidate = joined({vectors[log_columns::item], vectors[log_columns::kind]});
  Vector logits(seen.size());
  for (std::size_t j = 0; j < seen.size() && !pass.model.attention.empty(); ++j) {
    const Vector event = joined({seen[j], kinds[j]});
    Vector x = joined({candidate, event, multiplied(candidate, event)});
    for (int i = 0; const int units : pass.model.attention)
      x = activated(pass.linear("attention.seen." + std::to_string(i++), x, units), "relu");
    logits[j] = pass.times("attention.seen.out.weight", x, 1)[0];
  }
  Vector &of_seen = vectors[log_columns::seen], &of_kinds = vectors[log_columns::kinds];
  of_seen = of_kinds = Vector(LogPass::width);
  for (std::size_t j = 0; j < seen.size(); ++j) {
    of_seen = added(of_seen, seen[j], softmax_of(logits)[j]);
    of_kinds = added(of_kinds, kinds[j], softmax_of(logits)[j]);
  }
}

std::vector<double> retrieval_scores(const SamplePass& sample) {
  LogPass pass{sample};
  const Sequence queries = pass.queries();
  std::vector<double> scores;
  for (std::uint32_t item = 0; !queries.empty() && item < pass.experiment.schema.catalogue->size();
       ++item)
    scores.push_back(dot_of(at_length_one(queries.back()), pass.item(item, 0)).value +
                     pass.prior_of(item));
  return scores;
}

Real retrieval_loss(const SamplePass& first, std::int64_t count) {
  const Schema& schema = first.experiment.schema;
  const RetrievalSpec& spec = *schema.retrieval();
  Sequence queries;
  std::vector<double> weights;
  std::vector<ItemInStep> positives, negatives;
  for (LogPass pass{first}; pass.row < first.row + count; ++pass.row) {
    for (int place = 0; const Vector& query : pass.queries()) {
      const auto item = static_cast<std::uint32_t>(pass.sample().bags[spec.targets].at(place));
      queries.push_back(at_length_one(query));
      weights.push_back(pass.sample().weight);
      positives.push_back({item, pass.item(item, token_key(pass.row, place++))});
    }
  }
  if (spec.in_batch) negatives = positives;
  const Draws draws(schema, first.experiment.seed, first.step);
  for (std::int64_t j = 0; j < draws.count; ++j)
    negatives.push_back({draws.item(j), LogPass{first}.item(draws.item(j), token_key(-1, j))});

  const std::vector<std::int64_t>& counts = schema.catalogue->counts;
  const double events = std::accumulate(counts.begin(), counts.end(), 0.0);
  Real loss;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const auto logit = [&](const ItemInStep& item) {
      const double chance = spec.in_batch * positives.size() * counts[item.number] / events +
                            1.0 * draws.count / counts.size();
      return (dot_of(queries[i], item.vector) + LogPass{first}.prior_of(item.number)) *
                 (1 / spec.temperature) -
             spec.log_q * std::log(chance);
    };
    Real sum = exponential(logit(positives[i]));
    for (const ItemInStep& item : negatives) {
      if (item.number != positives[i].number) sum = sum + exponential(logit(item));
    }
    loss = loss + weights[i] * (logarithm(sum) - logit(positives[i]));
  }
  return loss * (weights.empty() ? 0 : 1 / std::accumulate(weights.begin(), weights.end(), 0.0));
}

}  // namespace sparsedist::testing
