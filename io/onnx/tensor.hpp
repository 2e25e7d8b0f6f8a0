#pragma once

// Values of an ONNX graph, with the arithmetic that lets an emitter read like its formula.

#include <concepts>

#include "io/onnx/onnx_file.hpp"

namespace sparsedist::exporting {

struct Tensor {
  OnnxFile* file = nullptr;
  std::string name;
  Element type = Element::float32;

  /// A node whose first input is this. Its result is of this type.
  Tensor op(const std::string& kind, const std::vector<Tensor>& others = {},
            const Attributes& attributes = {}) const;
  Tensor as(Element other) const;
  Tensor integers(const Integers& values) const;

  Tensor unsqueezed(std::int64_t axis = -1) const { return op("Unsqueeze", {integers({axis})}); }
  Tensor squeezed(std::int64_t axis = -1) const { return op("Squeeze", {integers({axis})}); }
  Tensor summed(std::int64_t axis, bool keeps_axis = false) const;
  /// A 0 keeps the size at its place.
  Tensor reshaped(const Integers& shape) const { return op("Reshape", {integers(shape)}); }
  Tensor transposed(const Integers& order) const { return op("Transpose", {}, {{"perm", order}}); }
  /// Along the last axis.
  Tensor sliced(std::int64_t first, std::int64_t count) const;
  /// The rows at those places.
  Tensor operator[](const Tensor& places) const { return op("Gather", {places}); }
  /// Each row's own cells at those places, of which any past the end reads the last.
  Tensor picked(const Tensor& places) const;

  Tensor shape() const;
  /// A scalar.
  Tensor size(std::int64_t axis) const;
};

/// A tensor, or a number that takes the type of the tensor that it meets.
class Term {
 public:
  Term(Tensor tensor) : value_(std::move(tensor)) {}
  Term(double number) : value_(number) {}
  template <std::integral T>
  Term(T number) : value_(static_cast<std::int64_t>(number)) {}

  Tensor beside(const Tensor& other) const;

 private:
  std::variant<Tensor, double, std::int64_t> value_;
};

Tensor operator+(const Tensor& a, const Term& b);
Tensor operator-(const Tensor& a, const Term& b);
Tensor operator*(const Tensor& a, const Term& b);
Tensor operator/(const Tensor& a, const Term& b);
Tensor least(const Tensor& a, const Term& b);
Tensor most(const Tensor& a, const Term& b);
/// `kind` is Less, Equal or the like.
Tensor compared(const std::string& kind, const Tensor& a, const Term& b);
Tensor where(const Tensor& condition, const Tensor& a, const Term& b);
Tensor joined(const std::vector<Tensor>& parts, std::int64_t axis = -1);
/// 0, 1, ... below a scalar.
Tensor places_below(const Tensor& count);

template <class T>
Tensor constant(OnnxFile& file, const std::vector<T>& values, const h5::Shape& shape) {
  constexpr Element type = std::is_same_v<T, float>          ? Element::float32
                           : std::is_same_v<T, double>       ? Element::float64
                           : std::is_same_v<T, std::uint8_t> ? Element::uint8
                                                             : Element::int64;
  static_assert(type != Element::int64 || std::is_same_v<T, std::int64_t>);
  const auto bytes = std::as_bytes(std::span(values));
  return {&file, file.constant(type, shape, std::ssize(bytes), [&](auto& write) { write(bytes); }),
          type};
}

template <class T>
Tensor constant(OnnxFile& file, const std::vector<T>& values) {
  return constant(file, values, {std::ssize(values)});
}

/// For each x, how many of `count` ascending values are at most x: a binary search, unrolled.
Tensor count_at_most(const Tensor& ascending, std::int64_t count, const Tensor& x);

// Ids are int64 with the bits of their uint64, since runtimes have little arithmetic for those.
// Sums and products wrap alike.
Tensor shifted_right(const Tensor& id, int bits);
Tensor remainder(const Tensor& id, const Term& divisor);
Tensor quotient(const Tensor& id, const Term& divisor);
/// Random::mix.
Tensor mixed(Tensor id);

}  // namespace sparsedist::exporting
