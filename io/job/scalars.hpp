#pragma once

// How each type of field is read from a job file, and written back.

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/job/yaml.hpp"
#include "lib/spec/names.hpp"

namespace sparsedist {

/// The numbers that a key takes.
struct Bounds {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
};

inline constexpr Bounds any_number{.low = -std::numeric_limits<double>::infinity()};
inline constexpr Bounds above_zero{.excludes_low = true};
inline constexpr Bounds from_one{.low = 1};
inline constexpr Bounds below_one{.high = 1, .excludes_high = true};

/// A time, typed as `3h50m`.
struct Duration {
  double seconds = 0;
};

/// Steps, typed as a number, or a time.
struct Interval {
  std::int64_t steps = 0;
  double seconds = 0;
};

/// A value that is being read.
struct Given {
  const Yaml& value;
  std::string key;  ///< in full, as "train.batch"
  Bounds range;
  std::filesystem::path folder;  ///< of the job file

  Given item(const Yaml& other) const { return {other, key, range, folder}; }
  [[noreturn]] void refuse(std::string_view expected) const;
};

/// The candidate that takes the fewest edits to reach.
std::string nearest(std::string_view typed, std::span<const std::string> candidates);

std::int64_t decode_integer(const Given& given, std::int64_t largest);
std::size_t decode_choice(const Given& given, const std::vector<std::string>& choices);

void decode(const Given& given, bool& field);
void decode(const Given& given, double& field);
void decode(const Given& given, std::uint64_t& field);
void decode(const Given& given, std::string& field);
void decode(const Given& given, std::filesystem::path& field);
void decode(const Given& given, Duration& field);
void decode(const Given& given, Interval& field);

Yaml encode(bool field);
Yaml encode(double field);
Yaml encode(int field);
Yaml encode(std::int64_t field);
Yaml encode(std::uint64_t field);
Yaml encode(const std::string& field);
Yaml encode(const std::filesystem::path& field);
Yaml encode(Duration field);
Yaml encode(Interval field);

template <class T>
concept NamedEnum = std::is_enum_v<T>;

template <std::signed_integral T>
void decode(const Given& given, T& field) {
  field = static_cast<T>(decode_integer(given, std::numeric_limits<T>::max()));
}

template <NamedEnum T>
void decode(const Given& given, T& field) {
  constexpr auto all = names(T{});
  field = static_cast<T>(decode_choice(given, {all.begin(), all.end()}));
}

template <NamedEnum T>
Yaml encode(T field) {
  return encode(std::string(name_of(field)));
}

/// One value stands for a list of one.
template <class T>
void decode(const Given& given, std::vector<T>& field) {
  field.clear();
  if (given.value.kind != Yaml::Kind::list) return decode(given, field.emplace_back());
  for (const Yaml& item : given.value.items) decode(given.item(item), field.emplace_back());
}

template <class T>
Yaml encode(const std::vector<T>& field) {
  Yaml list{.kind = Yaml::Kind::list};
  for (const T& item : field) list.items.push_back(encode(item));
  return list;
}

template <class T>
void decode(const Given& given, std::optional<T>& field) {
  decode(given, field.emplace());
}

template <class T>
Yaml encode(const std::optional<T>& field) {
  return field ? encode(*field) : Yaml{};
}

}  // namespace sparsedist
