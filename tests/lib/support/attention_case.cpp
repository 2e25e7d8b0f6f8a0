#include "tests/lib/support/attention_case.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace sparsedist::testing {
namespace {

constexpr float output_scale = 0.75;
constexpr std::int64_t step = 5;

Random dropout_random() { return {3, "attention"}; }
std::int64_t key_of(std::int64_t row) { return 1000 - 7 * row; }

std::vector<std::int64_t> offsets_of(const std::vector<int>& lengths) {
  std::vector<std::int64_t> offsets{0};
  for (const int length : lengths) offsets.push_back(offsets.back() + length);
  return offsets;
}

int bucket_of(double age) {
  if (age < 1) return 0;
  int exponent = 0;
  const float fraction = std::frexp(static_cast<float>(age), &exponent);
  return std::min(128, 2 * exponent - 1 + (fraction >= 0.75));
}

double dot(const double* a, const double* b, int width) {
  return std::inner_product(a, a + width, b, 0.0);
}

void add_scaled(double* to, double scale, const double* from, int width) {
  for (int c = 0; c < width; ++c) to[c] += scale * from[c];
}

void expect_near(const char* name, const Numbers& found, const Numbers& expected,
                 double tolerance) {
  double largest = 1;
  for (const double cell : expected.cells) largest = std::max(largest, std::abs(cell));
  for (std::size_t k = 0; k < expected.cells.size(); ++k) {
    ASSERT_NEAR(found.cells[k], expected.cells[k], tolerance * largest)
        << name << ", row " << k / expected.columns << ", column " << k % expected.columns;
  }
}

}  // namespace

AttentionInputs::AttentionInputs(const AttentionCase& of_case)
    : case_(of_case),
      offsets(offsets_of(case_.lengths)),
      queries(Numbers::drawn(offsets.back() + case_.spare_rows, case_.heads * case_.key_width,
                             random_)),
      keys(Numbers::drawn(queries.rows, queries.columns, random_)),
      values(Numbers::drawn(queries.rows, case_.heads * case_.value_width, random_)),
      dy(Numbers::drawn(values.rows, values.columns, random_)),
      by_distance(Numbers::drawn(1, case_.distances, random_)),
      by_age(Numbers::drawn(1, case_.has_ages ? age_buckets : 0, random_)),
      before_{dy, {keys, queries, dy}, by_distance, by_age} {
  for (const int length : case_.lengths) {
    double time = 1.7e9;  // a float could not tell these seconds apart
    for (int i = 0; i < length; ++i) {
      if (random_() % 4 != 0) time += std::ldexp(1 + random_() % 7, random_() % 12) / 4;
      times.push_back(i == 30 ? time += 1e20 : time);  // beyond the last bucket
    }
  }
}

AttentionResults AttentionInputs::run() const {
  const auto on_device = [&](const Numbers& numbers) {
    return DeviceMatrix(numbers, case_.precision, case_.margin);
  };
  std::vector<std::int64_t> row_keys;
  std::vector<std::uint64_t> time_bits;
  for (const double time : times) {
    row_keys.push_back(key_of(std::ssize(row_keys)));
    time_bits.push_back(std::bit_cast<std::uint64_t>(time));
  }
  const auto starts = uploaded(offsets), seeds = uploaded(row_keys);
  const auto steps = uploaded(std::vector{step});
  const auto bits = uploaded(time_bits);
  const auto q = on_device(queries), k = on_device(keys), v = on_device(values);
  const auto y = on_device(before_.y), slopes = on_device(dy);
  const DeviceMatrix distances(by_distance), ages(by_age);
  const DeviceMatrix distance_sums(before_.by_distance), age_sums(before_.by_age);
  const std::array outs{on_device(before_.targets[0]), on_device(before_.targets[1]),
                        on_device(before_.targets[2])};

  Attention attention{.tokens = {.offsets = starts.data(),
                                 .keys = seeds.data(),
                                 .sequences = std::ssize(case_.lengths),
                                 .count = offsets.back()},
                      .queries = q.view,
                      .keys = k.view,
                      .values = v.view,
                      .heads = case_.heads,
                      .weighting = case_.weighting,
                      .logit_scale = case_.logit_scale,
                      .output_scale = output_scale,
                      .by_distance = case_.distances > 0 ? distances.floats() : nullptr,
                      .distances = case_.distances,
                      .by_age = case_.has_ages ? ages.floats() : nullptr,
                      .times = {.offsets = starts.data(), .wide_ids = bits.data()},
                      .dropout = case_.dropout,
                      .random = dropout_random(),
                      .step = steps.data()};
  if (!case_.lengths.empty()) attention.tokens.longest = std::ranges::max(case_.lengths);
  std::array is_written{case_.accumulate, case_.accumulate, case_.accumulate};
  const auto target = [&](int of) {
    const int out = case_.targets[of];
    return out < 0 ? Target{} : Target{outs[out].view, std::exchange(is_written[out], true)};
  };
  const AttentionGradients to{target(0), target(1), target(2),
                              attention.by_distance ? distance_sums.floats() : nullptr,
                              attention.by_age ? age_sums.floats() : nullptr};
  Scratch scratch = uploaded(std::vector<float>(1 << 18, NAN));
  attend({}, attention, y.view, scratch);
  attend_backward({}, attention, to, slopes.view, y.view, scratch);
  return {y.read(),
          {outs[0].read(), outs[1].read(), outs[2].read()},
          distance_sums.read(),
          age_sums.read()};
}

AttentionResults AttentionInputs::reference() const {
  AttentionResults results = before_;
  for (Numbers* sums : {&results.y, &results.by_distance, &results.by_age})
    std::ranges::fill(sums->cells, 0);
  for (const int out : case_.targets) {
    if (out >= 0 && !case_.accumulate) std::ranges::fill(results.targets[out].cells, 0);
  }
  for (std::size_t s = 0; s < case_.lengths.size(); ++s) {
    for (int i = 0; i < case_.lengths[s]; ++i) {
      for (int head = 0; head < case_.heads; ++head) add_row(results, offsets[s], i, head);
    }
  }
  return results;
}

void AttentionInputs::add_row(AttentionResults& to, std::int64_t first, int i, int head) const {
  const int dk = case_.key_width, dv = case_.value_width;
  const auto key = [&](auto& numbers, int place) { return numbers[first + place] + head * dk; };
  const auto value = [&](auto& numbers, int place) { return numbers[first + place] + head * dv; };
  const auto distance = [&](int j) { return std::min(i - j, case_.distances - 1); };
  const auto bucket = [&](int j) { return bucket_of(times[first + i] - times[first + j]); };
  const bool is_softmax = case_.weighting == Weighting::softmax;
  const Random random = dropout_random().at(step).at(key_of(first + i)).at(head);

  std::vector<double> z(i + 1), weights(i + 1), scales(i + 1), slopes(i + 1);
  for (int j = 0; j <= i; ++j) {
    z[j] = case_.logit_scale * dot(key(queries, i), key(keys, j), dk);
    if (case_.distances > 0) z[j] += by_distance[0][distance(j)];
    if (case_.has_ages) z[j] += by_age[0][bucket(j)];
    scales[j] = random.uniform(j) < case_.dropout ? 0 : output_scale / (1.0 - case_.dropout);
    slopes[j] = scales[j] * dot(value(dy, i), value(values, j), dv);
  }
  const double peak = std::ranges::max(z);
  double total = 0;
  for (const double logit : z) total += std::exp(logit - peak);
  for (int j = 0; j <= i; ++j)
    weights[j] = is_softmax ? std::exp(z[j] - peak) / total : z[j] / (1 + std::exp(-z[j]));
  const double mean = dot(weights.data(), slopes.data(), i + 1);

  const auto [of_queries, of_keys, of_values] = case_.targets;
  for (int j = 0; j <= i; ++j) {
    const double gate = 1 / (1 + std::exp(-z[j]));
    const double dz =
        is_softmax ? weights[j] * (slopes[j] - mean) : slopes[j] * gate * (1 + z[j] * (1 - gate));
    const double weight = scales[j] * weights[j], of_dot = case_.logit_scale * dz;
    add_scaled(value(to.y, i), weight, value(values, j), dv);
    if (of_queries >= 0) add_scaled(key(to.targets[of_queries], i), of_dot, key(keys, j), dk);
    if (of_keys >= 0) add_scaled(key(to.targets[of_keys], j), of_dot, key(queries, i), dk);
    if (of_values >= 0) add_scaled(value(to.targets[of_values], j), weight, value(dy, i), dv);
    if (case_.distances > 0) to.by_distance[0][distance(j)] += dz;
    if (case_.has_ages) to.by_age[0][bucket(j)] += dz;
  }
}

void expect_matches_reference(const AttentionCase& of_case) {
  const AttentionInputs inputs(of_case);
  const AttentionResults found = inputs.run(), expected = inputs.reference();
  const double tolerance = of_case.precision == Precision::fp32 ? 2e-5 : 2e-2;
  expect_near("y", found.y, expected.y, tolerance);
  for (int out = 0; out < 3; ++out) {
    expect_near(std::array{"dq", "dk", "dv"}[out], found.targets[out], expected.targets[out],
                tolerance);
  }
  expect_near("by_distance", found.by_distance, expected.by_distance, tolerance);
  expect_near("by_age", found.by_age, expected.by_age, tolerance);
}

}  // namespace sparsedist::testing
