// The models and operations, written out for one sample.

#include <algorithm>

#include "lib/kernels/random.hpp"
#include "tests/lib/support/reference.hpp"

namespace sparsedist::testing {
namespace {

using Vector = std::vector<Real>;
using Ids = std::vector<std::uint64_t>;

Vector joined(const std::vector<Vector>& parts) {
  Vector all;
  for (const Vector& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Real total(const Vector& terms) {
  Real sum;
  for (const Real& term : terms) sum = sum + term;
  return sum;
}

Vector dots(const std::vector<Vector>& x) {
  Vector pairs;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = i + 1; j < x.size(); ++j) {
      Real& dot = pairs.emplace_back();
      for (std::size_t d = 0; d < x[i].size(); ++d) dot = dot + x[i][d] * x[j][d];
    }
  }
  return pairs;
}

Vector activated(Vector x, const std::string& function) {
  for (Real& value : x) {
    if (function == "relu") value = relu(value);
    if (function == "sigmoid") value = sigmoid(value);
    if (function == "tanh") value = hyperbolic_tangent(value);
  }
  return x;
}

struct SamplePass {
  const Experiment& experiment;
  std::int64_t step;
  std::int64_t row;
  const Snapshot& current;
  const Snapshot& early_tables;
  Variables& variables;
  IdCounts* counts;

  const Sample& sample() const { return experiment.samples[row]; }

  Real read(const Snapshot& from, const std::string& path, std::int64_t i) {
    const auto [element, is_new] = variables[path].try_emplace(i);
    if (is_new) element->second = Real::variable(0);
    return element->second + from.at(path).at(i);
  }
  Real weight(const std::string& name, std::int64_t i) {
    return read(current, "/dense/" + name, i);
  }

  Vector dense() const {
    Vector x;
    for (const DenseColumn& column : experiment.schema.dense) {
      double value = sample().dense[x.size()];
      if (column.transform == DenseTransform::log)
        value = (value < 0 ? -1 : 1) * std::log(1 + std::abs(value));
      if (column.transform == DenseTransform::standard)
        value = (value - column.mean) / column.deviation;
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
    const Random random = Random(experiment.seed, name).at(step).at(row);
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = x[i] * (random.uniform(i) < rate ? 0 : 1.0 / (1 - rate));
    return x;
  }

  Vector mlp(const std::string& name, Vector x, const std::vector<int>& widths,
             const std::string& last) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string layer = name + '.' + std::to_string(i);
      x = linear(layer, x, widths[i]);
      x = i + 1 == widths.size()
              ? activated(x, last)
              : dropout(layer + ".dropout", activated(x, "relu"), experiment.model.dropout);
    }
    return x;
  }

  Real built_in() {
    const ModelSpec& model = experiment.model;
    const auto& features = experiment.schema.features;
    std::vector<Vector> x;
    if (!model.bottom.empty()) x.push_back(mlp("bottom", dense(), model.bottom, "relu"));
    for (std::size_t f = 0; f < features.size(); ++f)
      x.push_back(pool(table(features[f].table), sample().bags[f]));
    const auto top = [&](const Vector& input) { return mlp("top", input, model.top, "none")[0]; };

    if (model.type == ModelType::dlrm)
      return top(model.bottom.empty() ? dots(x) : joined({x[0], dots(x)}));
    if (model.type == ModelType::dcnv2) {
      Vector z = joined(x);
      for (int l = 0; l < model.cross.layers; ++l)
        z = cross("cross." + std::to_string(l), joined(x), z, model.cross.rank);
      return top(z);
    }
    Real logit = linear("linear", dense(), 1)[0] + total(dots(x)) + top(joined(x));
    for (std::size_t f = 0; f < features.size(); ++f) {
      TableSpec first_order = table(features[f].table);
      first_order.name += ".linear";
      first_order.dim = 1;
      logit = logit + pool(first_order, sample().bags[f])[0];
    }
    return logit;
  }

  struct Result {
    Vector vector;
    Ids ids;
    bool is_early = true;
  };

  Ids ids_op(const NodeSpec& node, const std::vector<Result>& in) const {
    const auto& keys = node.keys;
    const std::string& op = keys.at("op")[0];
    if (op == "ids") {
      const auto& features = experiment.schema.features;
      return sample().bags[std::ranges::find(features, keys.at("column")[0], &Feature::column) -
                           features.begin()];
    }
    Ids ids = in[0].ids;
    if (op == "fold") {
      for (std::uint64_t& id : ids) id %= std::stoi(keys.at("modulus")[0]);
    } else if (op == "truncate") {
      ids.resize(std::min(ids.size(), std::stoul(keys.at("length")[0])));
    } else if (op == "cross_ids") {
      ids.clear();
      for (const auto a : in[0].ids) {
        for (const auto b : in[1].ids) ids.push_back(Random::mix(Random::mix(a + 1) + b));
      }
    } else if (op == "bucketize") {
      ids = {0};
      for (const std::string& boundary : keys.at("boundaries"))
        ids[0] += std::stod(boundary) <= in[0].vector[0].value;
    }
    return ids;
  }

  Vector vector_op(const NodeSpec& node, const std::vector<Result>& in, bool is_early) {
    const auto text = [&](const char* key) {
      return node.keys.contains(key) ? node.keys.at(key)[0] : "";
    };
    const auto number = [&](const char* key) { return std::stoi(text(key)); };
    const std::string op = text("op");
    std::vector<Vector> x;
    x.reserve(in.size());
    for (const Result& input : in) x.push_back(input.vector);

    if (op == "dense") return dense();
    if (op == "lookup")
      return pool(table(text("table")), in[0].ids, x.size() == 2 ? x[1] : Vector{1}, is_early);
    if (op == "linear")
      return activated(linear(node.name, x[0], number("width")), text("activation"));
    if (op == "cross") return cross(node.name, x[0], x[1], number("rank"));
    if (op == "layer_norm") return layer_norm(node.name, x[0]);
    if (op == "dropout") return dropout(node.name, x[0], std::stof(text("rate")));
    if (op == "concat") return joined(x);
    if (op == "slice")
      return {x[0].begin() + number("from"), x[0].begin() + number("from") + number("width")};
    if (op == "dot") return dots(x);
    if (op == "fm") return {total(dots(x))};
    if (op == "position_weights") {
      Vector weights(number("length"));
      for (std::size_t j = 0; j < weights.size(); ++j)
        weights[j] = weight(node.name + ".weight", j);
      return weights;
    }
    for (std::size_t i = 1; i < x.size(); ++i) {
      for (std::size_t c = 0; c < x[0].size(); ++c)
        x[0][c] = op == "sum" ? x[0][c] + x[i][c] : x[0][c] * x[i][c];
    }
    return activated(x[0], op);
  }

  Real custom() {
    const auto is_one_of = [](const std::string& op, std::initializer_list<const char*> ops) {
      return std::ranges::count(ops, op) > 0;
    };
    std::map<std::string, Result> results;
    for (const NodeSpec& node : experiment.model.graph) {
      std::vector<Result> in;
      for (const char* key : {"in", "weights"}) {
        if (!node.keys.contains(key)) continue;
        for (const std::string& name : node.keys.at(key)) in.push_back(results.at(name));
      }
      const std::string& op = node.keys.at("op")[0];
      const bool has_early_inputs = std::ranges::all_of(in, &Result::is_early);
      Result& result = results[node.name];
      result.is_early = has_early_inputs && !is_one_of(op, {"lookup", "linear", "cross",
                                                            "layer_norm", "position_weights"});
      if (is_one_of(op, {"ids", "fold", "truncate", "cross_ids", "bucketize"})) {
        result.ids = ids_op(node, in);
      } else {
        result.vector = vector_op(node, in, has_early_inputs);
      }
    }
    return results.at(experiment.model.graph.back().name).vector[0];
  }
};

}  // namespace

Real reference_loss(const Experiment& experiment, std::int64_t step, const Snapshot& current,
                    const Snapshot& early_tables, Variables& variables, IdCounts* counts) {
  const auto [first, count] = experiment.rows_of(step);
  Real loss;
  double weight = 0;
  for (std::int64_t row = first; row < first + count; ++row) {
    SamplePass pass{experiment, step, row, current, early_tables, variables, counts};
    const Real logit = experiment.model.type == ModelType::custom ? pass.custom() : pass.built_in();
    const Sample& sample = pass.sample();
    loss = loss - sample.weight * logarithm(sigmoid(sample.label > 0 ? logit : 0 - logit));
    weight += sample.weight;
  }
  return loss * (1 / weight);
}

}  // namespace sparsedist::testing
