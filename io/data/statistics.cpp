#include "io/data/statistics.hpp"

#include <cmath>

#include "io/data/load/sample_reader.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// Welford's and Chan's updates, which stay exact for a constant column and accurate for
/// timestamps.
struct Moments {
  void add(const Moments& other) {
    if (other.count == 0) return;
    const double difference = other.mean - mean;
    const double share = other.count / (count + other.count);
    squares += other.squares + difference * count * difference * share;
    mean += difference * share;
    count += other.count;
  }

  double count = 0;
  double mean = 0;
  double squares = 0;  ///< of the distances from the mean
};

Moments moments_of(Crew& crew, const SampleSet& set, std::size_t column, std::int64_t begin,
                   std::int64_t end) {
  constexpr std::int64_t rows_at_once = 1 << 16;
  SampleReader reader(set.files());
  Array<std::int64_t> rows;
  Array<double> values;
  Moments moments;
  for (std::int64_t first = begin; first < end; first += rows_at_once) {
    rows.resize(0);
    set.add_rows(first, std::min(rows_at_once, end - first), rows);
    reader.choose(rows);
    reader.read_dense(column, values);
    for (const double value : values) {
      if (!std::isnan(value)) moments.add({1, value, 0});
    }
    crew.report_progress();
  }
  return moments;
}

}  // namespace

void fit_standard_columns(Crew& crew, const SampleSet& set, std::vector<DenseColumn>& columns) {
  // The slices, and the order in which they are merged, do not depend on the ranks.
  const std::int64_t slices = std::min<std::int64_t>(1024, 1 + set.size() / 4096);
  for (std::size_t d = 0; d < columns.size(); ++d) {
    DenseColumn& column = columns[d];
    if (column.transform != DenseTransform::standard) continue;
    std::vector<Moments> own;
    for (std::int64_t slice = crew.rank(); slice < slices; slice += crew.size()) {
      own.push_back(
          moments_of(crew, set, d, set.size() * slice / slices, set.size() * (slice + 1) / slices));
    }
    const auto all = crew.exchange(own);
    Moments whole;
    for (std::int64_t slice = 0; slice < slices; ++slice) {
      whole.add(all[slice % crew.size()][slice / crew.size()]);
    }
    if (!std::isfinite(whole.squares)) {
      throw InputError("column {}: its values are too large for `standard`; use `log`",
                       in_quotes(column.name));
    }
    column.mean = whole.mean;
    column.deviation = whole.squares > 0 ? std::sqrt(whole.squares / whole.count) : 1;
  }
}

}  // namespace sparsedist
