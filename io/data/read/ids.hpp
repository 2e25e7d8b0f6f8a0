#pragma once

// From the trimmed text of a cell, or a stored integer, to ids. Refusals are as in cells.hpp.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

#include "io/data/read/cells.hpp"

namespace sparsedist {

/// The id of the integer's decimal text, but for `hex`, which keeps the value.
std::uint64_t integer_id(std::uint64_t bits, bool is_signed, IdKind kind, std::int64_t rows);

/// Calls `use` with each id of a list, as in "3|9" or, if it may be `bracketed`, "['a', 'b']".
void for_each_listed_id(std::string_view text, std::string_view separator, bool bracketed,
                        const std::function<void(std::string_view)>& use);

/// The text that `ids: hash` hashes. It may lie in `storage`.
std::string_view id_spelling(std::string_view text, bool normalizes, std::string& storage);

/// Criteo's ids, all digits at once. In each byte, adding 0x80 - c sets the top bit from c upward.
inline std::optional<std::uint64_t> eight_hex_digits(const char* text) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto within = [](std::uint64_t chars, int low, int high) {
    return (chars + (0x80 - low) * ones) & ~(chars + (0x7f - high) * ones) & 0x80 * ones;
  };
  std::uint64_t chars = 0;
  std::memcpy(&chars, text, sizeof chars);
  const std::uint64_t letters = within(chars | 0x20 * ones, 'a', 'f');
  if (((within(chars, '0', '9') | letters) & ~chars) != 0x80 * ones) return std::nullopt;
  std::uint64_t value = __builtin_bswap64((chars & 0x0f * ones) + (letters >> 7) * 9);
  value = (value | value >> 4) & 0x00ff00ff00ff00ff;
  value = (value | value >> 8) & 0x0000ffff0000ffff;
  return (value | value >> 16) & 0xffffffff;
}

/// Where a feature's ids go.
struct Bag {
  Bag(Samples& samples, std::size_t feature, int weight_column)
      : ids(samples.features[feature]),
        weights(weight_column < 0 ? nullptr : &samples.features[weight_column]) {}

  void add(std::uint64_t id, float weight = 1) const {
    ids.ids.push_back(id);
    if (weights) weights->ids.push_back(std::bit_cast<std::uint32_t>(weight));
  }
  /// Refuses an open bag that has grown too large.
  void check_size() const;
  void close() const {
    ids.close_bag();
    if (weights) weights->close_bag();
  }

  IdColumn& ids;
  IdColumn* weights;
};

/// Refuses what a float cannot hold.
float checked_id_weight(double value);

class IdReader {
 public:
  IdReader(const DataSpec& spec, const FeatureSpec& read);

  std::uint64_t id_of(std::string_view text) const { return id_as(feature.ids, text); }
  /// Nothing if it is ignored.
  std::optional<std::uint64_t> counted_id(std::string_view text) const;
  // These add what is not ignored, and leave the bag open.
  /// All of a cell's ids.
  void add(std::string_view text, const Bag& bag) const {
    const auto id =
        takes_plain_hex_ && text.size() == 8 ? eight_hex_digits(text.data()) : std::nullopt;
    if (id) return bag.add(*id);
    if (!is_missing(text)) add_any(text, bag);
  }
  /// One id that has no weight written after it.
  void add_id(std::string_view text, const Bag& bag, float weight = 1) const;
  /// A stored integer, as `integer_id` reads it.
  void add_integer(std::uint64_t bits, bool is_signed, const Bag& bag, float weight = 1) const;

  bool ignores(std::uint64_t id) const { return std::ranges::binary_search(ignored_ids_, id); }

  FeatureSpec feature;
  bool normalizes;
  Mark mark = Mark::likely_point;
  Missing is_missing;

 private:
  std::uint64_t id_as(IdKind kind, std::string_view text) const;
  void add_any(std::string_view text, const Bag& bag) const;
  void add_item(std::string_view text, const Bag& bag) const;

  bool has_written_weights_;
  bool takes_plain_hex_;
  IdKind unchecked_kind_;  ///< since an ignored id, such as -1, may lie outside the table
  std::vector<std::uint64_t> ignored_ids_;  ///< ascending
};

/// Keeps cells as text, in the spelling that `ids: hash` gives them.
class SpellingReader {
 public:
  SpellingReader(const DataSpec& spec, const std::string& column)
      : normalizes_(spec.normalize), is_missing_(spec, column, true) {}

  /// Adds a whole bag, which is empty if the cell is missing.
  void add(std::string_view text, IdColumn& texts) const;

  Mark mark = Mark::likely_point;

 private:
  bool normalizes_;
  Missing is_missing_;
};

}  // namespace sparsedist
