// A custom graph, node by node.

#include "tests/lib/support/reference_layers.hpp"

namespace sparsedist::testing {
namespace {

struct CustomPass : SamplePass {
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

  Vector custom() {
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
    return results.at(experiment.model.graph.back().name).vector;
  }
};

}  // namespace

Vector custom_model(const SamplePass& pass) { return CustomPass{pass}.custom(); }

}  // namespace sparsedist::testing
