#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

#include "lib/spec/names.hpp"

namespace sparsedist::h5 {

enum class Type {
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  bfloat16,
  string,
  other
};
constexpr auto names(Type) {
  return std::array{"int8",   "int16",   "int32",   "int64",    "uint8",  "uint16", "uint32",
                    "uint64", "float32", "float64", "bfloat16", "string", "other"};
}

constexpr bool is_signed_integer(Type type) { return type <= Type::int64; }
constexpr bool is_integer(Type type) { return type <= Type::uint64; }
constexpr bool is_number(Type type) { return type <= Type::bfloat16; }

constexpr Type integer_type(bool is_signed, std::size_t bytes) {
  return static_cast<Type>((is_signed ? 0 : 4) + std::countr_zero(bytes));
}

/// Of one number.
constexpr std::size_t size_of(Type type) {
  if (is_integer(type)) return std::size_t{1} << (static_cast<int>(type) % 4);
  return type == Type::bfloat16 ? 2 : type == Type::float32 ? 4 : 8;
}

template <class T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <Number T>
constexpr Type type_of = std::is_integral_v<T> ? integer_type(std::is_signed_v<T>, sizeof(T))
                         : sizeof(T) == 4      ? Type::float32
                                               : Type::float64;

}  // namespace sparsedist::h5
