#pragma once

// The operations, written out for one sample.

#include <algorithm>

#include "lib/kernels/random.hpp"
#include "tests/lib/support/reference.hpp"

namespace sparsedist::testing {

using Vector = std::vector<Real>;
using Ids = std::vector<std::uint64_t>;

inline Vector joined(const std::vector<Vector>& parts) {
  Vector all;
  for (const Vector& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

inline Real total(const Vector& terms) {
  Real sum;
  for (const Real& term : terms) sum = sum + term;
  return sum;
}

inline Vector dots(const std::vector<Vector>& x) {
  Vector pairs;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = i + 1; j < x.size(); ++j) {
      Real& dot = pairs.emplace_back();
      for (std::size_t d = 0; d < x[i].size(); ++d) dot = dot + x[i][d] * x[j][d];
    }
  }
  return pairs;
}

inline Vector activated(Vector x, const std::string& function) {
  for (Real& value : x) {
    if (function == "relu") value = relu(value);
    if (function == "sigmoid") value = sigmoid(value);
    if (function == "tanh") value = hyperbolic_tangent(value);
  }
  return x;
}

/// A batch norm needs all samples' inputs, so the batch is passed again until each has had them.
struct BatchMoments {
  struct Layer {
    Vector mean, variance;
  };

  std::map<std::string, Layer> known;
  std::string sought;  ///< in this pass
  std::vector<Vector> inputs;
};

struct SamplePass {
  const Experiment& experiment;
  std::int64_t step;
  std::int64_t row;
  const Snapshot& current;
  const Snapshot& early_tables;
  Variables& variables;
  IdCounts* counts;
  BatchMoments& moments;
  std::string prefix;  ///< of a copy's layers

  const Sample& sample() const { return experiment.samples[row]; }

  Real read(const Snapshot& from, const std::string& path, std::int64_t i) {
    const auto [element, is_new] = variables[path].try_emplace(i);
    if (is_new) element->second = Real::variable(0);
    return element->second + from.at(path).at(i);
  }
  Real weight(const std::string& name, std::int64_t i) {
    return read(current, "/dense/" + prefix + name, i);
  }

  static double rise(double value, double low, double high) {
    return std::clamp((value - low) / (high - low), 0.0, 1.0);
  }

  static double rank_of(double value, const DenseColumn& column) {
    double rank = column.ranks[0];
    for (std::size_t k = 1; k < column.knots.size(); ++k) {
      rank += (column.ranks[k] - column.ranks[k - 1]) *
              rise(value, column.knots[k - 1], column.knots[k]);
    }
    return rank;
  }

  /// For columns with no more gaps between their knots than there are bins.
  Vector ramps() const {
    Vector x;
    for (std::size_t c = 0; const DenseColumn& column : experiment.schema.dense) {
      const double value = sample().dense[c++];
      for (std::size_t k = 1; k < column.knots.size(); ++k) {
        const double mean = 1 - (column.ranks[k - 1] + column.ranks[k]) / 2;
        x.emplace_back(
            std::isnan(value) ? 0 : rise(value, column.knots[k - 1], column.knots[k]) - mean);
      }
      if (column.missing > 0) x.emplace_back(std::isnan(value) - column.missing);
    }
    return x;
  }

  Vector dense() const {
    Vector x;
    for (const DenseColumn& column : experiment.schema.dense) {
      double value = sample().dense[x.size()];
      if (column.transform == DenseTransform::log)
        value = (value < 0 ? -1 : 1) * std::log(1 + std::abs(value));
      if (column.transform == DenseTransform::standard)
        value = (value - column.mean) / column.deviation;
      if (column.transform == DenseTransform::quantile)
        value = (rank_of(value, column) - 0.5) * std::sqrt(12);
      x.emplace_back(std::isnan(value) ? 0 : value);
    }
    return x;
  }

  const TableSpec& table(const std::string& name) const {
    return *std::ranges::find(experiment.tables, name, &TableSpec::name);
  }

  Vector pool(const TableSpec& spec, const Ids& ids, const Vector& weights = {1},
              bool is_early = true) {
    Vector pooled(spec.dim);
    const Snapshot& from = is_early ? early_tables : current;
    for (std::size_t j = 0; j < ids.size(); ++j) {
      const Real share = weights[std::min(j, weights.size() - 1)] *
                         (spec.pooling == Pooling::mean ? 1.0 / ids.size() : 1);
      const std::int64_t physical = physical_row(spec, from, ids[j] % spec.rows);
      if (counts) ++(*counts)[spec.name][ids[j] % spec.rows];
      for (int d = 0; d < spec.dim; ++d) {
        pooled[d] = pooled[d] + share * read(from, "/tables/" + spec.name + "/weights",
                                             physical * spec.dim + d);
      }
    }
    return pooled;
  }

  Vector times(const std::string& matrix, const Vector& x, int width) {
    Vector y(width);
    for (int o = 0; o < width; ++o) {
      for (std::size_t i = 0; i < x.size(); ++i)
        y[o] = y[o] + weight(matrix, o * x.size() + i) * x[i];
    }
    return y;
  }

  Vector linear(const std::string& name, const Vector& x, int width) {
    Vector y = times(name + ".weight", x, width);
    for (int o = 0; o < width; ++o) y[o] = y[o] + weight(name + ".bias", o);
    return y;
  }

  Vector cross(const std::string& name, const Vector& x0, const Vector& x, int rank) {
    Vector y = times(name + ".u", times(name + ".v", x, rank), x.size());
    for (std::size_t i = 0; i < y.size(); ++i)
      y[i] = x0[i] * (y[i] + weight(name + ".bias", i)) + x[i];
    return y;
  }

  Vector layer_norm(const std::string& name, Vector x) {
    const Real mean = total(x) * (1.0 / x.size());
    Real variance;
    for (const Real& value : x)
      variance = variance + (value - mean) * (value - mean) * (1.0 / x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = (x[i] - mean) * power(variance + 1e-5, -0.5) * weight(name + ".weight", i) +
             weight(name + ".bias", i);
    }
    return x;
  }

  Vector dropout(const std::string& name, Vector x, float rate) const {
    const Random random = Random(experiment.seed, prefix + name).at(step).at(row);
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = x[i] * (random.uniform(i) < rate ? 0 : 1.0 / (1 - rate));
    return x;
  }

  Vector batch_norm(const std::string& name, Vector x) {
    if (!moments.known.contains(name)) {
      if (moments.sought.empty()) moments.sought = name;
      if (moments.sought == name) moments.inputs.push_back(x);
      return x;
    }
    const auto& [mean, variance] = moments.known[name];
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = (x[i] - mean[i]) * power(variance[i] + 1e-5, -0.5) * weight(name + ".weight", i) +
             weight(name + ".bias", i);
    }
    return x;
  }
};

/// The last node's vector.
Vector custom_model(const SamplePass& pass);

// For small_log's columns:
/// Replaces the histories' pooled vectors with DIN's.
void attend_to_history(const SamplePass& sample, std::vector<Vector>& vectors);
/// Of every item; none for an empty sequence.
std::vector<double> retrieval_scores(const SamplePass& sample);
/// Of `count` samples from this one on.
Real retrieval_loss(const SamplePass& first, std::int64_t count);

}  // namespace sparsedist::testing
