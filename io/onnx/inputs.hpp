#pragma once

// An exported model's inputs. Each is declared when it is first used.

#include <optional>

#include "io/data/data_spec.hpp"
#include "io/onnx/tensor.hpp"

namespace sparsedist::exporting {

/// Bags of ids or of their weights, padded to one length of at least 1.
struct PaddedBags {
  Tensor values;   ///< [samples, longest], or [samples, tokens, longest]
  Tensor lengths;  ///< without the last axis

  Tensor places() const { return places_below(values.size(-1)); }
  Tensor is_held() const { return compared("Less", places(), lengths.unsqueezed()); }
};

/// A feature's name among the inputs: its column's, with its table's if another reads that column
/// in another way.
std::string input_name(const DataSpec& spec, int feature);
/// Whether an event of this history may have other than one id.
bool has_counts(const DataSpec& spec, int feature);

class Inputs {
 public:
  Inputs(OnnxFile& file, const DataSpec& spec, const Schema& schema)
      : file_(file), spec_(spec), schema_(schema) {}

  /// float64 [samples, 1].
  Tensor dense(int column);
  /// One of a batch's bag columns of ids or of weights.
  PaddedBags bags(int column);
  /// How many ids each event of a history has; nothing if each has one.
  std::optional<Tensor> counts(int column);
  /// How many tokens each sample has, by the bag column that a row space names.
  Tensor tokens(int column);
  Tensor times(int column);
  /// Zeros of int64 [samples].
  Tensor each_sample();

 private:
  Tensor declare(const std::string& name, Element type, const Dimensions& further = {});
  /// With a column added if there is none.
  Tensor matrix(const char* kind, int feature, Element type, const char* size);
  Tensor lengths(int feature);
  int feature_of(int column) const;

  OnnxFile& file_;
  const DataSpec& spec_;
  const Schema& schema_;
  std::optional<Tensor> first_;
};

}  // namespace sparsedist::exporting
