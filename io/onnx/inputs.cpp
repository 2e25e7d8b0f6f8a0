#include "io/onnx/inputs.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist::exporting {
namespace {

bool are_read_alike(const FeatureSpec& a, const FeatureSpec& b) {
  const auto reading = [](const FeatureSpec& one) {
    return std::tie(one.ids, one.split, one.ignore, one.is_weighted);
  };
  return reading(a) == reading(b);
}

}  // namespace

std::string input_name(const DataSpec& spec, int feature) {
  const FeatureSpec& own = spec.features[feature];
  const auto first = std::ranges::find(spec.features, own.column, &FeatureSpec::column);
  return are_read_alike(*first, own) ? own.column : own.column + '@' + own.table;
}

bool has_counts(const DataSpec& spec, int feature) {
  const FeatureSpec& own = spec.features[feature];
  return own.is_history() && !(spec.retrieval() && is_same_column(own.history.of, spec.item) &&
                               own.split.empty() && own.ignore.empty());
}

Tensor Inputs::declare(const std::string& name, Element type, const Dimensions& further) {
  Dimensions shape{"n"};
  shape.insert(shape.end(), further.begin(), further.end());
  file_.input(name, type, shape);
  Tensor declared{&file_, name, type};
  if (!first_) first_ = declared;
  return declared;
}

Tensor Inputs::matrix(const char* kind, int feature, Element type, const char* size) {
  const std::string name = input_name(spec_, feature);
  Tensor given =
      declare(fmt::format("{}/{}", kind, name), type, {fmt::format("{}/{}", size, name)});
  if (type == Element::uint64) given = given.as(Element::int64);
  const Tensor is_empty = compared("Equal", given.size(1), 0).as(Element::int64);
  return given.op("Pad", {given.integers({0, 0, 0, 1}) * is_empty});
}

Tensor Inputs::dense(int column) {
  const DenseColumn& own = schema_.dense[column];
  const std::string name = "dense/" + own.name;
  if (own.element < 0) return declare(name, Element::float32).unsqueezed().as(Element::float64);
  const std::int64_t width = std::ranges::count(schema_.dense, own.name, &DenseColumn::name);
  return declare(name, Element::float32, {width}).sliced(own.element, 1).as(Element::float64);
}

int Inputs::feature_of(int column) const {
  if (column < std::ssize(schema_.features)) return column;
  const auto owner = std::ranges::find_if(schema_.features, [&](const Feature& one) {
    return one.weights == column || one.history.counts == column || one.history.times == column;
  });
  return static_cast<int>(owner - schema_.features.begin());
}

Tensor Inputs::lengths(int feature) {
  return declare("lengths/" + input_name(spec_, feature), Element::int64);
}

PaddedBags Inputs::bags(int column) {
  const int feature = feature_of(column);
  if (column != feature)
    return {matrix("id_weights", feature, Element::float32, "longest"), lengths(feature)};
  return {matrix("ids", feature, Element::uint64, "longest"), lengths(feature)};
}

std::optional<Tensor> Inputs::counts(int column) {
  const int feature = feature_of(column);
  if (!has_counts(spec_, feature)) return std::nullopt;
  return matrix("counts", feature, Element::int64, "most_events");
}

Tensor Inputs::tokens(int column) {
  const int feature = feature_of(column);
  if (!has_counts(spec_, feature)) return lengths(feature);
  return declare("events/" + input_name(spec_, feature), Element::int64);
}

Tensor Inputs::times(int column) {
  return matrix("times", feature_of(column), Element::float64, "most_events");
}

Tensor Inputs::each_sample() {
  if (!first_) throw InputError("the model reads no input, so it cannot be exported");
  return places_below(first_->size(0)) * 0;
}

}  // namespace sparsedist::exporting
