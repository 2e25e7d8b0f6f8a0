#include "io/data/latest_rows.hpp"

#include <bit>
#include <numeric>

#include "io/data/load/sample_reader.hpp"
#include "lib/batch/batch.hpp"

namespace sparsedist {
namespace {

/// A rank's share of the times, as integers of the same order. It is whole words of marks.
class TimeShare {
 public:
  TimeShare(Crew& crew, const DataFiles& files, std::size_t column)
      : crew_(crew),
        files_(files),
        column_(column),
        first_word_(share_begin(files.rows / 64 + 1, crew.rank(), crew.size())),
        end_word_(share_begin(files.rows / 64 + 1, crew.rank() + 1, crew.size())) {}

  std::int64_t words() const { return end_word_ - first_word_; }

  /// Calls use(place within the share, time).
  template <class Use>
  void visit(Use&& use) const {
    constexpr std::int64_t rows_at_once = 4096;
    const std::int64_t begin = 64 * first_word_, end = std::min(64 * end_word_, files_.rows);
    SampleReader reader(files_);
    Array<std::int64_t> rows;
    Array<double> times;
    for (std::int64_t first = begin; first < end; first += rows_at_once) {
      rows.resize(std::min(rows_at_once, end - first));
      std::iota(rows.begin(), rows.end(), first);
      reader.choose(rows);
      reader.read_dense(column_, times);
      for (std::int64_t i = 0; i < times.size(); ++i) {
        const auto bits = std::bit_cast<std::uint64_t>(times[i] + 0.0);
        use(first - begin + i, bits >> 63 ? ~bits : bits | std::uint64_t{1} << 63);
      }
      crew_.report_progress();
    }
  }

 private:
  Crew& crew_;
  const DataFiles& files_;
  std::size_t column_;
  std::int64_t first_word_, end_word_;
};

struct TimeBin {
  void add(const TimeBin& other) {
    count += other.count;
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }

  std::int64_t count = 0;
  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
};

/// The rows to leave unmarked are those before `time`, and this rank's first `ties` at it.
struct TimeCut {
  std::uint64_t time = 0;
  std::int64_t ties = 0;
};

/// Each pass narrows the range to the bin that holds the first row to mark.
TimeCut find_cut(Crew& crew, const TimeShare& share, std::int64_t unmarked) {
  constexpr int bin_bits = 12;
  for (TimeBin range{0, 0, UINT64_MAX};;) {
    const int shift = std::max<int>(std::bit_width(range.high - range.low), bin_bits) - bin_bits;
    std::vector<TimeBin> own(1 << bin_bits);
    share.visit([&](std::int64_t, std::uint64_t time) {
      if (time >= range.low && time <= range.high)
        own[(time - range.low) >> shift].add({1, time, time});
    });
    const auto all = crew.exchange(own);
    std::size_t bin = 0;
    for (;; ++bin) {
      range = {};
      for (const auto& bins : all) range.add(bins[bin]);
      if (unmarked < range.count) break;
      unmarked -= range.count;
    }
    if (range.low < range.high) continue;
    for (int rank = 0; rank < crew.rank(); ++rank) unmarked -= all[rank][bin].count;
    return {range.low, unmarked};
  }
}

}  // namespace

MarkedRows latest_rows(Crew& crew, const DataFiles& files, std::size_t column, std::int64_t count) {
  const TimeShare share(crew, files, column);
  std::vector<std::uint64_t> own(share.words());
  if (count > 0) {
    TimeCut cut = find_cut(crew, share, files.rows - count);
    share.visit([&](std::int64_t i, std::uint64_t time) {
      if (time > cut.time || (time == cut.time && cut.ties-- <= 0))
        own[i / 64] |= std::uint64_t{1} << i % 64;
    });
  }
  std::vector<std::uint64_t> marks;
  for (const auto& part : crew.exchange(own)) marks.insert(marks.end(), part.begin(), part.end());
  return MarkedRows(std::move(marks));
}

}  // namespace sparsedist
