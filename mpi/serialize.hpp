#pragma once

// Turns values into bytes for another rank of the same program. Not a stored format.
// The public run_on_ranks needs it, so it is installed and includes only the standard library.
//
// Handles trivially copyable types, standard containers, optionals, variants, pairs and tuples,
// and any struct that lists its members:
//
//   auto members() { return std::tie(name, sizes); }

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace sparsedist {

using Bytes = std::vector<std::byte>;

namespace detail {

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                !std::ranges::enable_borrowed_range<T>;  // a view would arrive dangling
template <class T>
concept ListsMembers = requires(T value) { value.members(); };
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Variant = requires { std::variant_size<T>::value; };
template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept PlainArray = Plain<typename T::value_type> && requires(T array) { array.data(); };

struct ByteWriter {
  Bytes bytes;

  void copy(const void* data, std::size_t size) {
    if (size == 0) return;
    bytes.resize(bytes.size() + size);
    std::memcpy(&bytes[bytes.size() - size], data, size);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (ListsMembers<T>) {
      write(const_cast<T&>(value).members());  // only read, and spares each struct a second hook
    } else if constexpr (TupleLike<T>) {
      std::apply([this](const auto&... parts) { (this->write(parts), ...); }, value);
    } else if constexpr (Optional<T>) {
      write(value.has_value());
      if (value) write(*value);
    } else if constexpr (Variant<T>) {
      write(value.index());
      std::visit([this](const auto& held) { this->write(held); }, value);
    } else if constexpr (Plain<T>) {
      copy(&value, sizeof value);
    } else if constexpr (PlainArray<T>) {
      write(value.size());
      copy(value.data(), value.size() * sizeof(typename T::value_type));
    } else {
      write(value.size());
      for (const auto& element : value) write(element);
    }
  }
};

struct ByteReader {
  std::span<const std::byte> rest;

  void expect(std::size_t count, std::size_t size) const {
    if (count > rest.size() / size)
      throw std::runtime_error("a message between ranks is shorter than its type");
  }

  void copy(void* data, std::size_t size) {
    expect(size, 1);
    if (size > 0) std::memcpy(data, rest.data(), size);
    rest = rest.subspan(size);
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  /// `value` is default-constructed, though a struct's members may have defaults.
  template <class T>
  void read(T& value) {
    if constexpr (ListsMembers<T>) {
      auto members = value.members();
      read(members);
    } else if constexpr (TupleLike<T>) {
      std::apply([this](auto&... parts) { (this->read(parts), ...); }, value);
    } else if constexpr (Optional<T>) {
      value = next<bool>() ? T(next<typename T::value_type>()) : std::nullopt;
    } else if constexpr (Variant<T>) {
      read_alternative(value, next<std::size_t>());
    } else if constexpr (Plain<T>) {
      copy(&value, sizeof value);
    } else if constexpr (PlainArray<T>) {
      const auto size = next<std::size_t>();
      expect(size, sizeof(typename T::value_type));
      value.resize(size);
      copy(value.data(), size * sizeof(typename T::value_type));
    } else {
      value.clear();
      for (auto left = next<std::size_t>(); left > 0; --left) read_element(value);
    }
  }

  template <class T>
  void read_element(T& container) {
    if constexpr (Map<T>) {
      container.insert(next<std::pair<typename T::key_type, typename T::mapped_type>>());
    } else {
      container.insert(container.end(), next<typename T::value_type>());
    }
  }

  template <std::size_t Index = 0, class T>
  void read_alternative(T& variant, std::size_t index) {
    if constexpr (Index == std::variant_size_v<T>) {
      throw std::runtime_error("a message between ranks holds an unknown alternative");
    } else if (index == Index) {
      read(variant.template emplace<Index>());
    } else {
      read_alternative<Index + 1>(variant, index);
    }
  }
};

}  // namespace detail

template <class T>
Bytes serialize(const T& value) {
  detail::ByteWriter writer;
  writer.write(value);
  return std::move(writer.bytes);
}

template <class T>
T deserialize(std::span<const std::byte> bytes) {
  detail::ByteReader reader{bytes};
  T value = reader.next<T>();
  if (!reader.rest.empty())
    throw std::runtime_error("a message between ranks is longer than its type");
  return value;
}

}  // namespace sparsedist
