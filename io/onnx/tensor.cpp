#include "io/onnx/tensor.hpp"

#include <bit>

namespace sparsedist::exporting {

Tensor Tensor::op(const std::string& kind, const std::vector<Tensor>& others,
                  const Attributes& attributes) const {
  std::vector inputs{name};
  for (const Tensor& other : others) inputs.push_back(other.name);
  return {file, file->node(kind, inputs, attributes), type};
}

Tensor Tensor::as(Element other) const {
  if (other == type) return *this;
  return {file, file->node("Cast", {name}, {{"to", static_cast<std::int64_t>(other)}}), other};
}

Tensor Tensor::integers(const Integers& values) const { return constant(*file, values); }

Tensor Tensor::summed(std::int64_t axis, bool keeps_axis) const {
  return op("ReduceSum", {integers({axis})}, {{"keepdims", std::int64_t{keeps_axis}}});
}

Tensor Tensor::sliced(std::int64_t first, std::int64_t count) const {
  return op("Slice", {integers({first}), integers({first + count}), integers({-1})});
}

Tensor Tensor::picked(const Tensor& places) const {
  return op("GatherElements", {least(places, size(-1) - 1)}, {{"axis", std::int64_t{-1}}});
}

Tensor Tensor::shape() const { return {file, file->node("Shape", {name}, {}), Element::int64}; }

Tensor Tensor::size(std::int64_t axis) const {
  return shape()[constant(*file, Integers{axis}, {})];
}

Tensor Term::beside(const Tensor& other) const {
  if (const auto* tensor = std::get_if<Tensor>(&value_)) return *tensor;
  const auto* integer = std::get_if<std::int64_t>(&value_);
  const double real = integer ? static_cast<double>(*integer) : std::get<double>(value_);
  if (other.type == Element::float32)
    return constant(*other.file, std::vector{static_cast<float>(real)}, {});
  if (other.type == Element::float64) return constant(*other.file, std::vector{real}, {});
  return constant(*other.file, Integers{std::get<std::int64_t>(value_)}, {}).as(other.type);
}

Tensor operator+(const Tensor& a, const Term& b) { return a.op("Add", {b.beside(a)}); }
Tensor operator-(const Tensor& a, const Term& b) { return a.op("Sub", {b.beside(a)}); }
Tensor operator*(const Tensor& a, const Term& b) { return a.op("Mul", {b.beside(a)}); }
Tensor operator/(const Tensor& a, const Term& b) { return a.op("Div", {b.beside(a)}); }
Tensor least(const Tensor& a, const Term& b) { return a.op("Min", {b.beside(a)}); }
Tensor most(const Tensor& a, const Term& b) { return a.op("Max", {b.beside(a)}); }

Tensor compared(const std::string& kind, const Tensor& a, const Term& b) {
  return {a.file, a.op(kind, {b.beside(a)}).name, Element::boolean};
}

Tensor where(const Tensor& condition, const Tensor& a, const Term& b) {
  return {a.file, condition.op("Where", {a, b.beside(a)}).name, a.type};
}

Tensor joined(const std::vector<Tensor>& parts, std::int64_t axis) {
  return parts[0].op("Concat", {parts.begin() + 1, parts.end()}, {{"axis", axis}});
}

Tensor places_below(const Tensor& count) {
  return Term(0).beside(count).op("Range", {count, Term(1).beside(count)});
}

Tensor count_at_most(const Tensor& ascending, std::int64_t count, const Tensor& x) {
  Tensor found = constant(*x.file, Integers{0}, {});
  for (auto step = std::bit_floor<std::uint64_t>(count); step > 0; step /= 2) {
    const Tensor tried = least(found + step, count);
    found = where(compared("LessOrEqual", ascending[tried - 1], x), tried, found);
  }
  return found;
}

Tensor shifted_right(const Tensor& id, int bits) {
  return (id.as(Element::uint64)
              .op("BitShift", {Term(bits).beside(id).as(Element::uint64)},
                  {{"direction", "RIGHT"}}))
      .as(Element::int64);
}

Tensor remainder(const Tensor& id, const Term& divisor) {
  return id.as(Element::uint64)
      .op("Mod", {divisor.beside(id).as(Element::uint64)})
      .as(Element::int64);
}

Tensor quotient(const Tensor& id, const Term& divisor) {
  const Tensor even = shifted_right(id, 1) / divisor * 2;
  return even + compared("GreaterOrEqual", id - even * divisor, divisor).as(Element::int64);
}

Tensor mixed(Tensor id) {
  const auto folded = [&](int bits) { return id.op("BitwiseXor", {shifted_right(id, bits)}); };
  id = folded(30) * 0xbf58476d1ce4e5b9;
  id = folded(27) * 0x94d049bb133111eb;
  return folded(31);
}

}  // namespace sparsedist::exporting
