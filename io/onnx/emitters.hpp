#pragma once

// From each op of a graph to nodes of ONNX. A value is float32 [samples, width], or for a space of
// tokens [samples, most tokens, width], whose padding holds any finite numbers.

#include <map>

#include "io/onnx/inputs.hpp"
#include "io/onnx/tables.hpp"
#include "lib/graph/graph.hpp"

namespace sparsedist::exporting {

/// The tokens of one row space.
struct PaddedTokens {
  Tensor lengths;  ///< [samples]
  Tensor places;   ///< [most tokens], which is at least 1
  Tensor is_held;  ///< [samples, most tokens]

  /// [samples, most tokens], from a matrix that may be padded to another width.
  Tensor aligned(const Tensor& matrix) const {
    return matrix.picked(places.op("Expand", {is_held.shape()}));
  }
};

class Translation {
 public:
  Translation(OnnxFile& output, World& world, const ModelFile& model, const DataSpec& data,
              const Graph& traced)
      : file(output),
        graph(traced),
        spec(data),
        inputs(output, data, traced.schema),
        world_(world),
        model_(model) {}

  /// Translates the nodes that lead to these. Refuses, by name, an op that has no emitter.
  void translate(const std::vector<int>& ends);

  const Tensor& value(int node) const { return values_.at(node).values; }
  const PaddedBags& bags(int node) const { return values_.at(node); }
  Tensor parameter(int index) const;
  ExportedTable& table(int index);
  const PaddedTokens& tokens(int space);

  OnnxFile& file;
  const Graph& graph;
  const DataSpec& spec;
  Inputs inputs;

 private:
  World& world_;
  const ModelFile& model_;
  std::map<int, PaddedBags> values_;  ///< a vector has no lengths
  std::map<int, ExportedTable> tables_;
  std::map<int, PaddedTokens> tokens_;
};

/// One node, as its emitter sees it.
struct Emission {
  Translation& all;
  const Node& node;

  const Node& source(int i) const { return all.graph.nodes[node.inputs[i]]; }
  const Tensor& input(int i) const { return all.value(node.inputs[i]); }
  const PaddedBags& bags(int i) const { return all.bags(node.inputs[i]); }
  std::vector<Tensor> inputs() const;
  Tensor parameter(int i) const { return all.parameter(node.parameters[i]); }
  std::int64_t integer(std::string_view key) const { return node.setting<std::int64_t>(key); }
  /// The shape that cuts the last axis into these.
  Integers cut_into(const Integers& sizes) const;
};

/// Whether the op exports. The others only train, or are blocks of further ops.
bool has_emitter(std::string_view op);

// In numbers.cpp:
Tensor emit_dense(const Emission& at);
Tensor emit_ramps(const Emission& at);

// In bags.cpp:
PaddedBags emit_ids(const Emission& at);
PaddedBags emit_crossed_ids(const Emission& at);
PaddedBags emit_crossed_weights(const Emission& at);
PaddedBags emit_buckets(const Emission& at);
Tensor emit_lookup(const Emission& at);

// In sequences.cpp:
PaddedBags emit_tokens(const Emission& at);
Tensor emit_repeat(const Emission& at);
Tensor emit_pool(const Emission& at);
Tensor emit_running_sum(const Emission& at);
Tensor emit_softmax(const Emission& at);
Tensor emit_positions(const Emission& at);
Tensor emit_attention(const Emission& at);

}  // namespace sparsedist::exporting
