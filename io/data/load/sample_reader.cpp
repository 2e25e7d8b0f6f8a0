#include "io/data/load/sample_reader.hpp"

#include <numeric>

#include "io/data/number_types.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t longest_run = 1024;
/// Reading this many unwanted rows costs about as much as another call.
constexpr std::int64_t widest_gap = 64;

template <class Stored>
void copy_ids(const std::byte* bytes, std::int64_t first, std::int64_t count,
              std::uint64_t* __restrict ids) {
  if constexpr (std::is_integral_v<Stored>) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers
    for (std::int64_t k = 0; k < count; ++k) ids[k] = element_at<Stored>(bytes, first + k);
  }
}

}  // namespace

Samples room_for(const DataFiles& files, std::int64_t count) {
  Samples samples(files.dense_columns, files.features);
  samples.reserve(count, files.mean_bag_sizes());
  return samples;
}

void SampleReader::reserve(std::int64_t rows) {
  const std::vector<double> sizes = files_.mean_bag_sizes();
  const double widest = sizes.empty() ? 1 : std::max(1.0, std::ranges::max(sizes));
  runs_.reserve(rows);
  within_run_.reserve(rows);
  places_.reserve(rows);
  first_ids_.reserve(rows);
  bytes_.reserve(static_cast<std::int64_t>(8 * widest * std::min(longest_run, rows * widest_gap)));
}

void SampleReader::choose(std::span<const std::int64_t> rows,
                          std::span<const std::int32_t> places) {
  const std::int64_t count = std::ssize(rows);
  places_.resize(count);
  std::iota(places_.begin(), places_.end(), 0);
  std::ranges::copy(places, places_.begin());

  runs_.resize(0);
  within_run_.resize(count);
  for (std::int64_t begin = 0, end = 0; begin < count; begin = end) {
    const DataFiles::Part& part = files_.part_of(rows[begin]);
    const auto limit = std::min(rows[begin] + longest_run, part.first_row + part.columns.samples);
    do {
      within_run_[end] = rows[end] - rows[begin];
      ++end;
    } while (end < count && rows[end] > rows[end - 1] && rows[end] < limit &&
             rows[end] - rows[end - 1] <= widest_gap);
    runs_.push_back({&part, rows[begin] - part.first_row, within_run_[end - 1] + 1, begin, end});
  }
}

const std::byte* SampleReader::fetch(const Run& run, const StoredArray& array, std::int64_t first,
                                     std::int64_t count) {
  if (!run.part->file && visited_part_ != run.part) {
    visited_file_.emplace(run.part->path, RawFile::Mode::read);
    visited_part_ = run.part;
  }
  const RawFile& file = run.part->file ? *run.part->file : *visited_file_;
  bytes_.resize(count * h5::size_of(array.type));
  file.read(array.position(first), bytes_.data(), bytes_.size());
  return bytes_.data();
}

template <class T, class Locate>
void SampleReader::read_numbers(Locate locate, T absent, Array<T>& values) {
  values.resize(places_.size());
  for (const Run& run : runs_) {
    const std::optional<StoredArray> array = locate(run.part->columns);
    if (!array) return std::fill(values.begin(), values.end(), absent);
    const std::byte* bytes = fetch(run, *array, run.first, run.span);
    with_type(array->type, [&]<class Stored>(Stored) {
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        values[places_[i]] = static_cast<T>(element_at<Stored>(bytes, within_run_[i]));
      }
    });
  }
}

void SampleReader::read_dense(std::size_t column, Array<double>& values) {
  read_numbers([=](const StoredColumns& stored) { return stored.dense[column]; }, 0.0, values);
}

void SampleReader::read_bag_sizes(const Run& run, const StoredBags& stored, IdColumn& bags) {
  const auto [part, first, span, begin, end] = run;
  std::int64_t* sizes = bags.offsets.data() + 1;
  if (!stored.offsets) {
    const std::int64_t width = stored.width;
    for (std::int64_t i = begin; i < end; ++i) {
      first_ids_[i] = (first + within_run_[i]) * width;
      sizes[places_[i]] = width;
    }
    return;
  }
  std::array<std::int64_t, longest_run + 1> offsets;
  unpack_numbers(stored.offsets->type, fetch(run, *stored.offsets, first, span + 1), span + 1,
                 offsets.data());
  if (offsets[0] < 0 || offsets[span] > stored.id_count ||
      !std::is_sorted(offsets.data(), offsets.data() + span + 1)) {
    throw InputError("{}: the offsets near position {} are damaged", part->path.string(), first);
  }
  for (std::int64_t i = begin; i < end; ++i) {
    first_ids_[i] = offsets[within_run_[i]];
    sizes[places_[i]] = offsets[within_run_[i] + 1] - first_ids_[i];
  }
}

void SampleReader::read_ids(const Run& run, const StoredBags& stored, IdColumn& bags) {
  const std::int64_t* offsets = bags.offsets.data();
  const auto bag_size = [&](std::int64_t i) {
    return offsets[places_[i] + 1] - offsets[places_[i]];
  };
  const std::int64_t first = first_ids_[run.begin];
  const std::int64_t count = first_ids_[run.end - 1] + bag_size(run.end - 1) - first;
  const std::byte* bytes = fetch(run, stored.ids, first, count);
  with_type(stored.ids.type, [&]<class Stored>(Stored) {
    for (std::int64_t i = run.begin, end = run.end; i < end; ++i) {
      copy_ids<Stored>(bytes, first_ids_[i] - first, bag_size(i),
                       bags.ids.data() + offsets[places_[i]]);
    }
  });
}

void SampleReader::read_even_bags(std::size_t column, std::int64_t width, IdColumn& bags) {
  for (std::int64_t i = 0, count = places_.size(); i <= count; ++i) bags.offsets[i] = i * width;
  bags.ids.resize(places_.size() * width);
  for (const Run& run : runs_) {
    const StoredArray& stored = run.part->columns.bags[column].ids;
    const std::byte* bytes = fetch(run, stored, run.first * width, run.span * width);
    with_type(stored.type, [&, width, begin = run.begin, end = run.end]<class Stored>(Stored) {
      const auto copy = [&](auto size) {
        for (std::int64_t i = begin; i < end; ++i) {
          copy_ids<Stored>(bytes, within_run_[i] * size, size, &bags.ids[places_[i] * size]);
        }
      };
      width == 1 ? copy(std::integral_constant<std::int64_t, 1>()) : copy(width);
    });
  }
}

void SampleReader::read_bags(std::size_t column, IdColumn& bags) {
  bags.offsets.resize(places_.size() + 1);
  const auto width_in = [=](const Run& run) { return run.part->columns.bags[column].width; };
  const std::int64_t width = runs_.size() > 0 ? width_in(runs_[0]) : 0;
  if (width > 0 &&
      std::ranges::all_of(runs_, [&](const Run& run) { return width_in(run) == width; })) {
    return read_even_bags(column, width, bags);
  }
  first_ids_.resize(places_.size());
  for (const Run& run : runs_) read_bag_sizes(run, run.part->columns.bags[column], bags);
  std::partial_sum(bags.offsets.begin(), bags.offsets.end(), bags.offsets.begin());
  bags.ids.resize(bags.offsets[places_.size()]);
  for (const Run& run : runs_) read_ids(run, run.part->columns.bags[column], bags);
}

void SampleReader::read(Samples& samples) {
  samples.rows.resize(places_.size());
  for (const Run& run : runs_) {
    for (std::int64_t i = run.begin; i < run.end; ++i) {
      samples.rows[places_[i]] = run.part->first_row + run.first + within_run_[i];
    }
  }
  read_numbers([](const StoredColumns& stored) { return stored.labels; }, 0.0F, samples.labels);
  for (float& label : samples.labels) label = std::max(label, 0.0F);
  read_numbers([](const StoredColumns& stored) { return stored.weights; }, 1.0F, samples.weights);
  for (std::size_t d = 0; d < samples.dense.size(); ++d) read_dense(d, samples.dense[d]);
  for (std::size_t f = 0; f < samples.features.size(); ++f) read_bags(f, samples.features[f]);
}

}  // namespace sparsedist
