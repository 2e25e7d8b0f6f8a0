// Power-law ids, and labels drawn from a hidden model. Every value is a function of its row number.

#include <cmath>
#include <numeric>

#include "io/data/read/source.hpp"
#include "io/data/scramble.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::uint64_t key_of(std::uint64_t key, std::string_view name) {
  for (const unsigned char c : name) key = scramble(key, c);
  return key;
}

/// Uniform, with mean 0 and variance 1.
float unit_variance(std::uint32_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits)) * (1.7320508F * 0x1p-31F);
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
  explicit SyntheticSource(const Recipe& recipe) : spec_(recipe.spec) {
    const auto columns = numbered_columns("I", spec_.synthetic.dense);
    for (const DenseColumn& column : spec_.dense) {
      if (match_name(columns, column.name).empty()) {
        throw InputError("data.dense: the synthetic data has no column {}, only I1 to I{}",
                         in_quotes(column.name), columns.size());
      }
    }
    double values = spec_.dense.size();
    for (const FeatureSpec& feature : spec_.features) {
      ids_.emplace_back(feature.rows, spec_.synthetic.zipf, key_of(scatter_key, feature.table));
      values += feature.ids_per_sample + 1;
    }
    set_size(spec_.synthetic.samples, values);
  }

 private:
  enum Key : std::uint64_t { scatter_key = 1, draw_key, effect_key, dense_key, label_key };
  static constexpr float bias = -1;
  static constexpr float dense_deviation = 0.7F;
  static constexpr float id_deviation = 1.5F;
  static constexpr float pair_deviation = 1;

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    logits_.assign(count, bias);
    factors_.assign(count, 0);
    for (std::size_t d = 0; d < spec_.dense.size(); ++d) add_dense(d, first, samples.dense[d]);
    for (std::size_t f = 0; f < ids_.size(); ++f) add_bags(f, first, samples.features[f]);
    for (std::int64_t i = 0; i < count; ++i) {
      const double chance = static_cast<double>(scramble(label_key, first + i) >> 11) * 0x1p-53;
      samples.labels[i] = chance * (1 + std::exp(-logits_[i])) < 1;
    }
  }

  void add_dense(std::size_t d, std::int64_t first, Array<double>& values) {
    const std::uint64_t key = key_of(dense_key, spec_.dense[d].name);
    const float slope = (key & 1 ? 1 : -1) * dense_deviation / std::sqrt(spec_.dense.size());
    for (std::int64_t i = 0; i < std::ssize(logits_); ++i) {
      const float value = unit_variance(scramble(key, first + i));
      values.push_back(value);
      logits_[i] += slope * value;
    }
  }

  void add_bags(std::size_t f, std::int64_t first, IdColumn& bags) {
    const FeatureSpec& feature = spec_.features[f];
    const std::uint64_t draws = key_of(key_of(draw_key, feature.table), feature.column);
    const std::uint64_t effects = key_of(effect_key, feature.table);
    const int size = feature.ids_per_sample;
    const float bag_scale = 1 / std::sqrt(std::max(size, 1));
    const float feature_scale = 1 / std::sqrt(ids_.size());
    for (std::int64_t i = 0; i < std::ssize(logits_); ++i) {
      float effect = 0;
      float factor = 0;
      std::uint64_t* bag = bags.ids.extend(size);
      for (int k = 0; k < size; ++k) {
        bag[k] = ids_[f].draw(scramble(draws, (first + i) * size + k));
        const std::uint64_t hidden = scramble(effects, bag[k]);
        effect += unit_variance(hidden);
        factor += unit_variance(hidden >> 32);
      }
      bags.close_bag();
      logits_[i] += feature_scale * bag_scale *
                    (id_deviation * effect + pair_deviation * factor * factors_[i]);
      factors_[i] = bag_scale * factor;
    }
  }

  const DataSpec& spec_;
  std::vector<PowerLawIds> ids_;
  std::vector<float> logits_;
  std::vector<float> factors_;  ///< of the feature before
};

}  // namespace

std::unique_ptr<Source> open_synthetic(const Recipe& recipe) {
  return std::make_unique<SyntheticSource>(recipe);
}

}  // namespace sparsedist
