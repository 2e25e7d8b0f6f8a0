#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "io/data/read/input.hpp"
#include "io/data/recipe.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

struct BadRow {
  auto members() { return std::tie(line, cause); }

  std::int64_t line = 0;  ///< counted from 1 within its piece
  std::string cause;
};

constexpr std::size_t bad_rows_shown = 3;

/// What came of reading a piece of an input.
struct Piece {
  auto members() {
    return std::tie(is_last, first_row, begin, end, lines, bad_rows, examples, summaries, fatal,
                    checksums, is_present, unused, unmatched);
  }

  bool is_last = false;
  std::optional<std::int64_t> first_row;  ///< in a source that has no lines
  // Only text needs these. A piece is right if it begins where the one before it ends.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t lines = 0;
  std::int64_t bad_rows = 0;
  std::vector<BadRow> examples;          ///< the first bad rows
  std::vector<BadRow> summaries;         ///< rows of totals, which are skipped
  std::optional<BadRow> fatal;           ///< a row past which nothing can be read
  std::vector<std::uint64_t> checksums;  ///< of a data set: its share of each array's
  // Where each line names its own columns:
  std::map<std::string, bool> is_present;  ///< for the job's, whether any line has them
  std::set<std::string> unused;            ///< some of the others
  std::vector<std::int64_t> unmatched;     ///< for each join, the samples that found no row
};

/// An input, cut into small numbered pieces that any rank can read.
class Source {
 public:
  virtual ~Source() = default;

  /// Adds the piece's samples to the empty `samples`. `index` never decreases, and may lie past
  /// the last piece. Without `begin`, the source guesses where the piece's first row begins.
  virtual Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) = 0;

  /// Whether a rank reaches its pieces without decoding those before them.
  virtual bool can_seek() const { return true; }

  /// All that the input has, where a join may need to know.
  virtual std::vector<std::string> column_names() const { return {}; }

  /// Refuses an input whose pieces' checksums, or whose positive labels, do not add up as they
  /// should.
  virtual void verify(std::span<const std::uint64_t> /*checksums*/,
                      std::int64_t /*positives*/) const {}

  /// What the user should know, such as which columns go unused.
  std::vector<std::string> notes;
  /// Makes the pieces this many times smaller, where rows will grow. Set it before the first read.
  int piece_divisor = 1;
};

/// A source that knows its number of rows.
class ArraySource : public Source {
 public:
  Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) final;

 protected:
  void set_size(std::int64_t rows, double values_per_row);
  virtual void read_rows(std::int64_t first, std::int64_t count, Samples& samples) = 0;

  std::vector<std::uint64_t> checksums_;  ///< of the piece being read

 private:
  std::int64_t rows_ = 0;
  std::int64_t piece_rows_ = 1;
};

/// Leaves out `data.join`, which Joins adds. A source refers to `recipe` for as long as it lives.
std::unique_ptr<Source> open_source(const Input& input, const Recipe& recipe);

// One for each format.
std::unique_ptr<Source> open_text(const Input& input, const Recipe& recipe);
std::unique_ptr<Source> open_jsonl(const Input& input, const Recipe& recipe);
std::unique_ptr<Source> open_libsvm(const Input& input, const Recipe& recipe);
std::unique_ptr<Source> open_synthetic(const Recipe& recipe);
std::unique_ptr<Source> open_hdf5(const Input& input, const Recipe& recipe);
std::unique_ptr<Source> open_parquet(const Input& input, const Recipe& recipe);
std::unique_ptr<Source> open_npy(const Input& input, const Recipe& recipe);

}  // namespace sparsedist
