#pragma once

// Files hold numbers in the narrowest type that fits; memory holds them wide.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "io/hdf5/type.hpp"

namespace sparsedist {

/// Calls `use` with a zero of the C++ type that a numeric `type` names.
template <class Use>
void with_type(h5::Type type, Use&& use) {
  using enum h5::Type;
  // clang-format off
  switch (type) {
    case int8: return use(std::int8_t{});
    case int16: return use(std::int16_t{});
    case int32: return use(std::int32_t{});
    case int64: return use(std::int64_t{});
    case uint8: return use(std::uint8_t{});
    case uint16: return use(std::uint16_t{});
    case uint32: return use(std::uint32_t{});
    case uint64: return use(std::uint64_t{});
    case float32: return use(float{});
    default: return use(double{});
  }
  // clang-format on
}

/// Element `index` of raw bytes that hold values of type T.
template <class T>
T element_at(const std::byte* bytes, std::int64_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void unpack_numbers(h5::Type type, const std::byte* bytes, std::int64_t count, T* values) {
  with_type(type, [=]<class Stored>(Stored) {
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] =
          static_cast<T>(element_at<Stored>(bytes, i));  // NOLINT(bugprone-signed-char-misuse)
    }
  });
}

template <class T>
void pack_numbers(h5::Type type, const T* values, std::int64_t count, std::byte* bytes) {
  with_type(type, [=]<class Stored>(Stored) {
    for (std::int64_t i = 0; i < count; ++i) {
      const auto value = static_cast<Stored>(values[i]);
      std::memcpy(bytes + i * sizeof(Stored), &value, sizeof(Stored));
    }
  });
}

constexpr h5::Type narrowest_unsigned(std::uint64_t largest) {
  using enum h5::Type;
  return largest >> 32 ? uint64 : largest >> 16 ? uint32 : largest >> 8 ? uint16 : uint8;
}

}  // namespace sparsedist
