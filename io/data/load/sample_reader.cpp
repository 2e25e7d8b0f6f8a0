#include "io/data/load/sample_reader.hpp"

#include <numeric>

#include "io/data/number_types.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::int64_t longest_run = 1024;
/// Reading this many unwanted rows costs about as much as another call.
constexpr std::int64_t widest_gap = 64;

/// Calls use(size), with small sizes as constants: there a loop costs more than its copying.
template <class Use>
void with_bag_size(std::int64_t size, const Use& use) {
  const bool is_small = [&]<int... Size>(std::integer_sequence<int, Size...>) {
    return ((size == Size + 1 && (use(std::integral_constant<int, Size + 1>()), true)) || ...);
  }(std::make_integer_sequence<int, 8>());
  if (!is_small) use(size);
}

/// Calls use(Stored) if ids stored as `type` can be held as an Id.
template <class Id, class Use>
void with_id_type(h5::Type type, const Use& use) {
  with_type(type, [&]<class Stored>(Stored stored) {
    constexpr bool fits = sizeof(Id) == 8 || (std::is_unsigned_v<Stored> && sizeof(Stored) <= 4);
    if constexpr (std::is_integral_v<Stored> && fits) use(stored);
  });
}

template <class Stored, class Id>
void copy_ids(const std::byte* bytes, std::int64_t first, std::int64_t count, Id* __restrict ids) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers
  for (std::int64_t k = 0; k < count; ++k) ids[k] = element_at<Stored>(bytes, first + k);
}

template <class Id>
Id* room_for_ids(WindowBags& bags, std::int64_t count) {
  bags.ids.resize(count * sizeof(Id));
  return reinterpret_cast<Id*>(bags.ids.data());
}

}  // namespace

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
void SampleReader::read_numbers(Locate locate, T absent, T* values, std::int64_t stride) {
  for (const Run& run : runs_) {
    const std::optional<StoredArray> array = locate(run.part->columns);
    if (!array) return static_cast<void>(std::fill_n(values, places_.size(), absent));
    const std::byte* bytes = fetch(run, *array, run.first, run.span);
    with_type(array->type, [&]<class Stored>(Stored) {
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        values[places_[i] * stride] = static_cast<T>(element_at<Stored>(bytes, within_run_[i]));
      }
    });
  }
}

void SampleReader::read_dense(std::size_t column, Array<double>& values) {
  values.resize(places_.size());
  read_numbers([=](const StoredColumns& stored) { return stored.dense[column]; }, 0.0,
               values.data());
}

void SampleReader::read_bag_sizes(const Run& run, const StoredBags& stored, WindowBags& bags) {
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

template <class Id>
void SampleReader::read_uneven_bags(std::size_t column, WindowBags& bags) {
  bags.offsets.resize(places_.size() + 1);
  bags.offsets[0] = 0;
  first_ids_.resize(places_.size());
  for (const Run& run : runs_) read_bag_sizes(run, run.part->columns.bags[column], bags);
  std::partial_sum(bags.offsets.begin(), bags.offsets.end(), bags.offsets.begin());

  const std::int64_t* offsets = bags.offsets.data();
  Id* ids = room_for_ids<Id>(bags, offsets[places_.size()]);
  const auto bag_size = [&](std::int64_t i) {
    return offsets[places_[i] + 1] - offsets[places_[i]];
  };
  for (const Run& run : runs_) {
    const StoredArray& stored = run.part->columns.bags[column].ids;
    const std::int64_t first = first_ids_[run.begin];
    const std::int64_t count = first_ids_[run.end - 1] + bag_size(run.end - 1) - first;
    const std::byte* bytes = fetch(run, stored, first, count);
    with_id_type<Id>(stored.type, [&]<class Stored>(Stored) {
      for (std::int64_t i = run.begin, end = run.end; i < end; ++i)
        copy_ids<Stored>(bytes, first_ids_[i] - first, bag_size(i), ids + offsets[places_[i]]);
    });
  }
}

template <class Id>
void SampleReader::read_even_bags(std::size_t column, WindowBags& bags) {
  const std::int64_t width = bags.width;
  Id* ids = room_for_ids<Id>(bags, places_.size() * width);
  const std::int32_t *from = within_run_.data(), *to = places_.data();
  for (const Run& run : runs_) {
    const StoredArray& stored = run.part->columns.bags[column].ids;
    const std::byte* bytes = fetch(run, stored, run.first * width, run.span * width);
    with_id_type<Id>(stored.type, [=]<class Stored>(Stored) {
      with_bag_size(width, [=](auto size) {
        for (std::int64_t i = run.begin; i < run.end; ++i)
          copy_ids<Stored>(bytes, from[i] * size, size, ids + to[i] * std::int64_t{size});
      });
    });
  }
}

void SampleReader::read_bags(std::size_t column, WindowBags& bags) {
  const auto width_in = [=](const Run& run) { return run.part->columns.bags[column].width; };
  bags.width = runs_.size() > 0 ? width_in(runs_[0]) : 0;
  if (std::ranges::any_of(runs_, [&](const Run& run) { return width_in(run) != bags.width; }))
    bags.width = 0;
  const auto read_as = [&]<class Id>(Id) {
    bags.width > 0 ? read_even_bags<Id>(column, bags) : read_uneven_bags<Id>(column, bags);
  };
  files_.id_bytes == 4 ? read_as(std::uint32_t{}) : read_as(std::uint64_t{});
}

void SampleReader::read(Window& window) {
  const std::int64_t count = places_.size();
  window.rows.resize(count);
  for (const Run& run : runs_) {
    for (std::int64_t i = run.begin; i < run.end; ++i) {
      window.rows[places_[i]] = run.part->first_row + run.first + within_run_[i];
    }
  }
  window.labels.resize(count);
  read_numbers([](const StoredColumns& stored) { return stored.labels; }, 0.0F,
               window.labels.data());
  for (float& label : window.labels) label = std::max(label, 0.0F);
  window.weights.resize(count);
  read_numbers([](const StoredColumns& stored) { return stored.weights; }, 1.0F,
               window.weights.data());

  const std::int64_t columns = files_.dense_columns;
  window.dense.resize(count * columns);
  for (std::int64_t d = 0; d < columns; ++d) {
    read_numbers([=](const StoredColumns& stored) { return stored.dense[d]; }, 0.0,
                 window.dense.data() + d, columns);
  }
  window.features.resize(files_.features);
  for (std::size_t f = 0; f < files_.features; ++f) read_bags(f, window.features[f]);
}

}  // namespace sparsedist
