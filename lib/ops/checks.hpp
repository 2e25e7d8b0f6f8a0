#pragma once

#include <string_view>
#include <vector>

#include "lib/ops/tracer.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

inline void expect_kind(std::string_view operation, Value value, ValueKind kind) {
  if (value.node().kind == kind) return;
  throw InputError("{} needs {}, but '{}' gives {}", operation,
                   kind == ValueKind::ids ? "ids" : "a vector", value.node().name,
                   kind == ValueKind::ids ? "a vector" : "ids");
}

inline void expect_vectors(std::string_view operation, const std::vector<Value>& values,
                           std::size_t at_least = 1) {
  if (values.size() < at_least) {
    throw InputError("{} needs at least {} input(s), but has {}", operation, at_least,
                     values.size());
  }
  for (const Value value : values) expect_kind(operation, value, ValueKind::dense);
}

inline void expect_one_width(std::string_view operation, const std::vector<Value>& values,
                             std::size_t at_least = 1) {
  expect_vectors(operation, values, at_least);
  for (const Value value : values) {
    if (value.width() == values[0].width()) continue;
    throw InputError("{} needs inputs of one width, but '{}' has {} and '{}' has {}", operation,
                     values[0].node().name, values[0].width(), value.node().name, value.width());
  }
}

inline void expect_one_space(std::string_view operation, const std::vector<Value>& values) {
  for (const Value value : values) {
    if (value.node().space == values[0].node().space) continue;
    throw InputError("{} needs inputs with the same rows, but '{}' has {} and '{}' has {}",
                     operation, values[0].node().name, values[0].space().described(),
                     value.node().name, value.space().described());
  }
}

inline void expect_dropout_rate(double rate) {
  if (!(rate >= 0 && rate < 1)) throw InputError("a dropout rate lies in [0, 1), unlike {}", rate);
}

inline void expect_length(int length) {
  if (length >= 1 && length <= Tracer::widest) return;
  throw InputError("`length` is from 1 to {}, not {}", Tracer::widest, length);
}

inline void expect_positive(std::string_view what, std::int64_t value) {
  if (value < 1) throw InputError("{} must be at least 1, not {}", what, value);
}

}  // namespace sparsedist
