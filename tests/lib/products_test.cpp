// Matrix products against float64, at shapes around every tile's edge, between margins of NaN.

#include <gtest/gtest.h>

#include "lib/kernels/cpu/live_units.hpp"
#include "lib/kernels/limits.hpp"
#include "tests/lib/support/device_matrix.hpp"
#include "tests/test_world.hpp"

namespace sparsedist::testing {
namespace {

/// A product as a layer has them: y = x W' + bias, dW = dy' x, or dx += dy W.
struct LayerProduct {
  enum Kind { forward, weights, inputs };

  LayerProduct(Kind which, const Numbers& left, int width, std::mt19937& random)
      : kind(which),
        a(left),
        b(kind == forward ? Numbers::drawn(width, a.columns, random)
                          : Numbers::drawn(kind == weights ? a.rows : a.columns, width, random)),
        c(Numbers::drawn(kind == weights ? a.columns : a.rows, width, random)),
        bias(Numbers::drawn(1, width, random)) {}

  double expected(std::int64_t r, int column) const {
    double sum = kind == forward ? bias[0][column] : kind == inputs ? c[r][column] : 0;
    for (int k = 0; k < (kind == weights ? a.rows : a.columns); ++k)
      sum +=
          (kind == weights ? a[k][r] : a[r][k]) * (kind == forward ? b[column][k] : b[k][column]);
    return kind == forward ? std::max(sum, 0.0) : sum;
  }

  void check(Precision precision, const std::function<void(const Product&)>& multiply) const {
    const DeviceMatrix left(a, precision, 3), right(b, precision, 1), wide_bias(bias);
    const DeviceMatrix out(c, kind == weights ? Precision::fp32 : precision, 2);
    multiply({{left.view, kind == weights},
              {right.view, kind == forward},
              {out.view, kind == inputs},
              kind == forward ? wide_bias.floats() : nullptr,
              kind == forward});
    const Numbers found = out.read();
    const double rounding = out.view.precision == Precision::fp32 ? 1e-5 : 0x1p-7;
    for (std::int64_t r = 0; r < c.rows; ++r) {
      for (int column = 0; column < c.columns; ++column) {
        const double wanted = expected(r, column);
        ASSERT_NEAR(found[r][column], wanted, rounding * (1 + std::abs(wanted)))
            << "kind " << kind << " at " << r << ", " << column;
      }
    }
  }

  Kind kind;
  Numbers a, b, c, bias;
};

class Products : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!device_is_host() || test_world().size() > 1) GTEST_SKIP() << "for one rank of a CPU";
  }
  void TearDown() override { kernel_limits = {}; }

  void check_all(const Numbers& a, int width, const std::function<void(const Product&)>& multiply) {
    SCOPED_TRACE(fmt::format("{} x {}, {} wide", a.rows, a.columns, width));
    for (const auto kind : {LayerProduct::forward, LayerProduct::weights, LayerProduct::inputs}) {
      const LayerProduct product(kind, a, width, random_);
      for (const Precision precision : {Precision::fp32, Precision::bf16})
        product.check(precision, multiply);
    }
  }

  std::mt19937 random_{1};
  Multiplier multiplier_;
};

TEST_F(Products, MatchTheReferenceAtRaggedShapes) {
  const std::array<int, 3> shapes[] = {{1, 1, 1},    {8, 2, 16},   {7, 13, 47},  {9, 33, 49},
                                       {17, 64, 97}, {33, 31, 15}, {1027, 3, 5}, {3, 2101, 150}};
  for (const auto& [rows, depth, width] : shapes) {
    check_all(Numbers::drawn(rows, depth, random_), width,
              [&](const Product& product) { multiplier_.multiply({}, product); });
  }
}

TEST_F(Products, AreTheSameWithoutTheColumnsOfZeros) {
  kernel_limits.least_skipping_size = 1;
  cpu::LiveUnits live;
  for (const unsigned percent : {0, 3, 40, 70, 100}) {
    for (const int columns : {20, 301}) {
      Numbers units = Numbers::drawn(70, columns, random_);
      for (int c = 0; c < columns; ++c) {
        const bool is_live = (c * 37U + 11) % 100 < percent;
        // Some wake only in the last row.
        for (int r = 0; r < units.rows - is_live; ++r) units[r][c] *= is_live && c % 3 > 0;
      }
      check_all(units, 9, [&](const Product& product) {
        const bool skips = live.find(product.a, 9);
        EXPECT_EQ(skips, percent < 100);
        skips ? live.multiply(multiplier_, product) : multiplier_.multiply({}, product);
      });
    }
  }
}

}  // namespace
}  // namespace sparsedist::testing
