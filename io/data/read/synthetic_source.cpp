// Power-law ids, and answers drawn from a hidden model. Each value is a function of its row number.

#include <cmath>
#include <numeric>

#include "io/data/read/columns.hpp"
#include "io/data/read/source.hpp"
#include "io/data/read/spelled_numbers.hpp"
#include "io/data/scramble.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// Uniform, with mean 0 and variance 1.
float unit_variance(std::uint32_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits)) * (1.7320508F * 0x1p-31F);
}

/// Uniform in [0, 1).
double chance_of(std::uint64_t key, std::int64_t row) {
  return static_cast<double>(scramble(key, row) >> 11) * 0x1p-53;
}

/// Draws a table's ids: the kth most frequent has a probability near k^-exponent.
class PowerLawIds {
 public:
  PowerLawIds(std::int64_t rows, double exponent, std::uint64_t key)
      : rows_(rows), exponent_(exponent), shift_(scale_below(key, rows)) {
    for (int i = 0; i <= bins; ++i) quantiles_[i] = quantile(static_cast<double>(i) / bins);
    // A stride prime to the rows visits each once; this one also keeps the product in 64 bits.
    const double largest = std::min(0.618 * rows, 0x1p62 / rows);
    for (stride_ = 1 + static_cast<std::uint64_t>(largest); std::gcd(stride_, rows_) != 1;)
      ++stride_;
  }

  std::uint64_t draw(std::uint64_t bits) const {
    const double position =
        static_cast<double>(static_cast<std::int64_t>(bits >> 12)) * 0x1p-52 * bins;
    const auto bin = static_cast<int>(position);
    // Interpolating spares a power for each id, except in the last bin, which can be very wide.
    const double rank =
        bin == bins - 1
            ? quantile(position / bins)
            : quantiles_[bin] + (position - bin) * (quantiles_[bin + 1] - quantiles_[bin]);
    return (static_cast<std::int64_t>(rank) * stride_ + shift_) % rows_;
  }

 private:
  static constexpr int bins = 512;

  /// In [0, rows].
  double quantile(double share) const {
    const double end = static_cast<double>(rows_) + 1;
    const double power = 1 - exponent_;
    const double x = std::abs(power) < 1e-6
                         ? std::pow(end, share)
                         : std::pow(1 + share * (std::pow(end, power) - 1), 1 / power);
    return std::clamp(x, 1.0, end) - 1;
  }

  std::uint64_t rows_;
  double exponent_;
  std::uint64_t shift_;
  std::uint64_t stride_;
  std::array<double, bins + 1> quantiles_;
};

/// The logit sums a term for each dense value, an effect for each id, and for neighbouring
/// features the product of their ids' hidden factors. Each sum is scaled to a fixed variance.
class SyntheticSource final : public ArraySource {
 public:
  explicit SyntheticSource(const Recipe& recipe)
      : recipe_(recipe), spec_(recipe.spec), readers_(recipe) {
    check_targets_are_hidden(recipe);
    const auto columns = numbered_columns("I", spec_.synthetic.dense);
    for (const DenseColumn& column : spec_.dense) {
      if (column.element >= 0) throw InputError("data.dense: the synthetic data has no vectors");
      if (match_name(columns, column.name).empty()) {
        throw InputError("data.dense: the synthetic data has no column {}, only I1 to I{}",
                         in_quotes(column.name), columns.size());
      }
    }
    double values = recipe.number_columns();
    for (const FeatureSpec& feature : spec_.features) {
      ids_.emplace_back(feature.rows, spec_.synthetic.zipf,
                        scramble_text(scatter_key, feature.table));
      values += feature.ids_per_sample + 1;
    }
    set_size(spec_.synthetic.samples, values);
  }

 private:
  enum Key : std::uint64_t {
    scatter_key = 1,
    draw_key,
    effect_key,
    dense_key,
    label_key,
    task_key
  };
  static constexpr float bias = -1;
  static constexpr float dense_deviation = 0.7F;
  static constexpr float id_deviation = 1.5F;
  static constexpr float pair_deviation = 1;

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    logits_.assign(count, bias);
    factors_.assign(count, 0);
    for (std::size_t d = 0; d < spec_.dense.size(); ++d) add_dense(d, first, samples.dense[d]);
    for (std::size_t f = 0; f < ids_.size(); ++f) add_bags(f, first, readers_.bag_of(f, samples));
    for (std::int64_t i = 0; i < count && spec_.has_label; ++i)
      samples.labels[i] = chance_of(label_key, first + i) * (1 + std::exp(-logits_[i])) < 1;
    for (std::size_t t = 0; t < recipe_.targets().size(); ++t) add_targets(t, first, samples);
    spell_inputs(recipe_, samples);
  }

  /// A task shares most of the label's logit, and adds an effect of its own for one feature's ids.
  void add_targets(std::size_t t, std::int64_t first, Samples& samples) const {
    const auto& [task, rule] = spec_.targets[t];
    const std::uint64_t key = scramble_text(task_key, rule.column);
    const std::size_t classes = task.classes.empty() ? 3 : task.classes.size();
    for (std::int64_t i = 0; i < std::ssize(logits_); ++i) {
      double signal = 0.8 * (logits_[i] - bias);
      if (!ids_.empty()) {
        const auto& [offsets, ids] = samples.features[key % ids_.size()];
        if (offsets[i + 1] > offsets[i]) signal += unit_variance(scramble(~key, ids[offsets[i]]));
      }
      const double chance = chance_of(key, first + i), noisy = signal + 2 * chance - 1;
      double value = 1 / (1 + std::exp(-noisy));
      if (task.type == TaskType::binary) {
        value = chance * (1 + std::exp(-signal)) < 1;
      } else if (task.type == TaskType::regression) {
        value = task.loss == RegressionLoss::poisson ? std::floor(std::exp(signal / 2) + chance)
                                                     : noisy;
      } else if (task.type == TaskType::multiclass) {
        const std::size_t place = std::min<std::size_t>(value * classes, classes - 1);
        value =
            readers_.targets[t](task.classes.empty() ? std::to_string(place) : task.classes[place],
                                samples.target_values[t]);
      }
      samples.dense[spec_.dense.size() + t].push_back(value);
    }
  }

  void add_dense(std::size_t d, std::int64_t first, Array<double>& values) {
    const std::uint64_t key = scramble_text(dense_key, spec_.dense[d].name);
    const float slope = (key & 1 ? 1 : -1) * dense_deviation / std::sqrt(spec_.dense.size());
    for (std::int64_t i = 0; i < std::ssize(logits_); ++i) {
      const float value = unit_variance(scramble(key, first + i));
      values.push_back(value);
      logits_[i] += slope * value;
    }
  }

  void add_bags(std::size_t f, std::int64_t first, const Bag& bag) {
    const FeatureSpec& feature = spec_.features[f];
    const std::uint64_t draws =
        scramble_text(scramble_text(draw_key, feature.table), feature.column);
    const std::uint64_t effects = scramble_text(effect_key, feature.table);
    const int size = feature.ids_per_sample;
    const float bag_scale = 1 / std::sqrt(std::max(size, 1));
    const float feature_scale = 1 / std::sqrt(ids_.size());
    for (std::int64_t i = 0; i < std::ssize(logits_); ++i) {
      float effect = 0;
      float factor = 0;
      for (int k = 0; k < size; ++k) {
        const std::uint64_t id = ids_[f].draw(scramble(draws, (first + i) * size + k));
        if (readers_.ids[f].ignores(id)) continue;
        bag.add(id);
        const std::uint64_t hidden = scramble(effects, id);
        effect += unit_variance(hidden);
        factor += unit_variance(hidden >> 32);
      }
      bag.close();
      logits_[i] += feature_scale * bag_scale *
                    (id_deviation * effect + pair_deviation * factor * factors_[i]);
      factors_[i] = bag_scale * factor;
    }
  }

  const Recipe& recipe_;
  const DataSpec& spec_;
  CellReaders readers_;
  std::vector<PowerLawIds> ids_;
  std::vector<float> logits_;
  std::vector<float> factors_;  ///< of the feature before
};

}  // namespace

std::unique_ptr<Source> open_synthetic(const Recipe& recipe) {
  return std::make_unique<SyntheticSource>(recipe);
}

}  // namespace sparsedist
