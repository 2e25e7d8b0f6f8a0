#pragma once

// A row in one piece, so that it can be sorted: a head, the ends of its fields, and their words.

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "io/data/events/shared_file.hpp"

namespace sparsedist {

struct LogRowHead {
  static constexpr std::int64_t words = 6;

  std::int64_t row = 0;  ///< counted over the training files, and then the evaluation files
  // Hashes of their usual spellings. A row without a user has a key of its own.
  std::uint64_t user = 0;
  std::uint64_t item = 0;
  double time = 0;
  float label = 0;
  float weight = 1;
  std::int32_t fields = 0;
  bool has_user = false;
  bool has_item = false;
  bool is_held = false;      ///< it is evaluated or predicted, and not trained on
  bool is_of_train = false;  ///< it comes from `data.train`
};
static_assert(sizeof(LogRowHead) == LogRowHead::words * sizeof(std::uint64_t));

/// Its own copy of the head, and a view of the rest. Field 0 has the bits of a row of Batch::dense,
/// and bags and texts follow.
class LogRow : public LogRowHead {
 public:
  explicit LogRow(const std::uint64_t* start) : ends_(start + words) {
    std::memcpy(static_cast<void*>(static_cast<LogRowHead*>(this)), start, sizeof(LogRowHead));
  }

  WordSpan whole() const { return {ends_ - words, ends_ + ends_[fields - 1]}; }
  WordSpan field(int f) const {
    return {ends_ + (f > 0 ? ends_[f - 1] : fields), ends_ + ends_[f]};
  }
  WordSpan numbers() const { return field(0); }
  WordSpan bag(int column) const { return field(1 + column); }
  std::string_view text(int f) const {
    const std::string_view padded(reinterpret_cast<const char*>(field(f).data()),
                                  field(f).size_bytes());
    return padded.substr(0, padded.find_last_not_of('\0'));
  }

 private:
  const std::uint64_t* ends_;
};

/// Appends a row to some words. It must be given as many fields as the head says.
class LogRowWriter {
 public:
  LogRowWriter(Words& words, const LogRowHead& head) : words_(words) {
    std::memcpy(words.extend(LogRowHead::words), &head, sizeof head);
    next_end_ = first_end_ = words.size();
    words.extend(head.fields);
  }

  /// Adds a field, and returns it to be filled at once.
  std::uint64_t* add(std::int64_t size) {
    words_[next_end_++] = words_.size() + size - first_end_;
    return words_.extend(size);
  }
  void add(WordSpan field) { std::ranges::copy(field, add(std::ssize(field))); }
  /// A mark ends the text, and zeros fill its last word.
  void add_text(std::string_view text) {
    const std::int64_t size = text.empty() ? 0 : std::ssize(text) / 8 + 1;
    std::uint64_t* field = add(size);
    if (size == 0) return;
    field[size - 1] = 0;
    std::ranges::copy(text, reinterpret_cast<char*>(field)).out[0] = 1;
  }

 private:
  Words& words_;
  std::int64_t first_end_, next_end_;
};

}  // namespace sparsedist
