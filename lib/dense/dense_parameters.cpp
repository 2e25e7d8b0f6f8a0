#include "lib/dense/dense_parameters.hpp"

#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/loss.hpp"
#include "lib/kernels/parameters.hpp"
#include "lib/kernels/reductions.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr int granule = DenseUpdate::granule;

}  // namespace

DenseParameters::DenseParameters(const std::vector<Parameter>& parameters, Precision precision,
                                 std::optional<OptimizerType> optimizer)
    : parameters_(parameters),
      precision_(precision),
      offsets_(lay_out()),
      weights_(1, size(), optimizer.value_or(OptimizerType::sgd)),
      statistics_(sizes_[false]),
      rounded_(precision == Precision::bf16 ? size() : 0),
      private_gradients_(optimizer ? size() + ballot_size : 0),
      gradient_sums_(granule) {
  if (optimizer == OptimizerType::rowwise_adagrad)
    throw InputError("rowwise_adagrad is for tables only");
  // The padding between rows and parameters is updated with them, so it must stay finite.
  zero_bytes({}, weights_.view().weights, size() * sizeof(float));
  zero_bytes({}, gradients_.data(), gradients_.size_bytes());
}

void DenseParameters::share_gradients(int rank, Transport& transport) {
  shared_gradients_ = transport.share(gradients_.size_bytes());
  if (!shared_gradients_) return;
  gradients_ = {reinterpret_cast<float*>(shared_gradients_->of(rank).data()), gradients_.size()};
  private_gradients_ = {};
}

std::vector<std::int64_t> DenseParameters::lay_out() {
  std::vector<std::int64_t> offsets;
  for (const Parameter& parameter : parameters_) {
    offsets.push_back(sizes_[parameter.is_trained]);
    sizes_[parameter.is_trained] += round_up(parameter.padded_size(), granule);
  }
  return offsets;
}

void DenseParameters::initialize(std::uint64_t seed) {
  for (int i = 0; i < std::ssize(parameters_); ++i) {
    sparsedist::initialize({}, shaped(i, arena_of(i), Precision::fp32), parameters_[i].initializer,
                           Random(seed, "/dense/" + parameters_[i].name));
  }
  round_operands();
}

void DenseParameters::round_operands() {
  if (precision_ == Precision::fp32) return;
  const std::int64_t rows = size() / granule;
  assign({}, {{rounded_.data(), rows, granule, granule, Precision::bf16}},
         {weights_.view().weights, rows, granule, granule});
}

void DenseParameters::update(Stream stream, const UpdateRule& rule,
                             std::optional<double> clip_norm) {
  if (size() > 0) {
    // A ReLU turns NaN into 0, so the loss alone can stay finite while the weights are ruined.
    sum_columns(stream, gradient_sums_.data(),
                {gradients_.data(), size() / granule, granule, granule}, scratch_);
    spoil_unless_finite(stream, ballot(), gradient_sums_.span());
  }
  if (clip_norm) clip_by_norm(stream, gradients_.first(size()), *clip_norm, squared_norm_);
  update_dense(stream, rule, {weights_.view(), gradients_.data(), rounded_.data(), size()});
}

Matrix DenseParameters::operand(int parameter) {
  if (precision_ == Precision::bf16) return shaped(parameter, rounded_.data(), precision_);
  return shaped(parameter, weights_.view().weights, precision_);
}

Matrix DenseParameters::shaped(int parameter, void* arena, Precision precision) const {
  const Parameter& shape = parameters_[parameter];
  return {static_cast<std::byte*>(arena) + offsets_[parameter] * element_bytes(precision),
          shape.rows(), shape.columns(), shape.stride(), precision};
}

std::vector<StateArray> DenseParameters::state(bool is_copy) {
  std::vector<StateArray> state;
  for (const auto& array : weights_.arrays()) {
    const bool is_weights = *array.name == '\0';
    const std::string group = is_weights ? "/dense" : fmt::format("/dense_state/{}", array.name);
    for (int i = 0; i < std::ssize(parameters_); ++i) {
      if (!is_weights && !parameters_[i].is_trained) continue;
      const auto& shape = parameters_[i].shape;
      const StateArray::Part whole{.rows = shape[0],
                                   .columns = shape.size() == 2 ? shape[1] : 1,
                                   .data = is_weights ? master(i) : array.data + offsets_[i],
                                   .is_copy = is_copy,
                                   .padding = parameters_[i].stride() - parameters_[i].columns()};
      state.push_back({.path = group + '/' + parameters_[i].name,
                       .shape = shape,
                       .is_training_state = !is_weights,
                       .parts = {whole}});
    }
  }
  return state;
}

}  // namespace sparsedist
