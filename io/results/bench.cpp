#include "io/results/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "io/files/whole_file.hpp"
#include "io/results/results.hpp"

namespace sparsedist {
namespace {

/// Interpolates between neighbours, as NumPy does.
double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], position - below);
}

double samples_per_second(const std::vector<Record>& run) {
  double samples = 0;
  double seconds = 0;
  for (const Record& rank : run) {
    samples += std::get<std::int64_t>(rank.at("samples"));
    seconds = std::max(seconds, std::get<double>(rank.at("seconds")));
  }
  return samples / seconds;
}

std::vector<double> slowest_steps(const std::vector<Record>& run) {
  std::vector<double> slowest;
  for (const Record& rank : run) {
    const auto& steps = std::get<std::vector<double>>(rank.at("step_seconds"));
    slowest.resize(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) slowest[i] = std::max(slowest[i], steps[i]);
  }
  return slowest;
}

double waiting_seconds(const Record& rank) {
  double seconds = 0;
  for (const auto& [name, value] : rank) {
    if (name.starts_with("exposed_seconds/")) seconds += std::get<double>(value);
  }
  return seconds;
}

template <class Items, class Field>
auto column_of(const Items& items, const Field& field) {
  std::vector<std::decay_t<decltype(std::invoke(field, items[0]))>> column;
  column.reserve(items.size());
  for (const auto& item : items) column.push_back(std::invoke(field, item));
  return column;
}

void write_summaries(const h5::File& file, std::span<const BenchRow> rows) {
  const std::vector<BenchSummary> all = column_of(rows, summarize);
  const auto write = [&](const std::string& name, auto field) {
    file.write("/summary/" + name, column_of(all, field));
  };
  write("samples_per_second", &BenchSummary::samples_per_second);
  write("least_samples_per_second", &BenchSummary::least_samples_per_second);
  write("most_samples_per_second", &BenchSummary::most_samples_per_second);
  write("median_step_seconds", &BenchSummary::median_step_seconds);
  write("p99_step_seconds", &BenchSummary::p99_step_seconds);
  write("exposed_seconds", &BenchSummary::exposed_seconds);
  write("peak_memory_bytes", &BenchSummary::peak_memory_bytes);
  write("slowest_rank", &BenchSummary::slowest_rank);
  file.write_strings("/summary/error", column_of(rows, &BenchRow::error));
}

}  // namespace

BenchSummary summarize(const BenchRow& row) {
  if (row.runs.empty()) return {};
  std::vector<double> steps;
  std::vector<double> waits(row.runs.front().size());
  std::int64_t peak = 0;
  for (const std::vector<Record>& run : row.runs) {
    std::ranges::copy(slowest_steps(run), std::back_inserter(steps));
    for (std::size_t rank = 0; rank < run.size(); ++rank) {
      waits[rank] += waiting_seconds(run[rank]);
      peak = std::max(peak, std::get<std::int64_t>(run[rank].at("peak_memory_bytes")));
    }
  }
  const std::vector<double> rates = column_of(row.runs, samples_per_second);
  return {quantile(rates, 0.5),
          quantile(rates, 0),
          quantile(rates, 1),
          quantile(steps, 0.5),
          quantile(steps, 0.99),
          std::reduce(waits.begin(), waits.end()) / waits.size() / steps.size(),
          peak,
          std::ranges::min_element(waits) - waits.begin()};
}

void write_bench(const std::filesystem::path& path, const Record& attributes,
                 std::span<const std::string> keys, std::span<const BenchRow> rows) {
  WholeFile whole(path);
  h5::File file = h5::File::create(whole.draft());
  file.set_format(bench_format);
  write_attributes(file, attributes);
  file.write_strings("/jobs", column_of(rows, &BenchRow::job));
  file.create_group("/vary");
  for (std::size_t k = 0; k < keys.size(); ++k) {
    file.write_strings("/vary/" + h5::escape(keys[k]),
                       column_of(rows, [&](const BenchRow& row) { return row.values[k]; }));
  }
  write_summaries(file, rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t repeat = 0; repeat < rows[row].runs.size(); ++repeat) {
      write_ranks(file, fmt::format("/runs/{}/{}/", row, repeat), rows[row].runs[repeat]);
    }
  }
  file.close();
  whole.commit();
}

}  // namespace sparsedist
