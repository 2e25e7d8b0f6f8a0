#include "io/data/load/sample_reader.hpp"

#include <cmath>
#include <numeric>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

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
    if constexpr (std::is_unsigned_v<Stored> && sizeof(Stored) <= sizeof(Id)) use(stored);
  });
}

template <class Stored, class Id>
void copy_ids(const std::byte* bytes, std::int64_t first, std::int64_t count, Id* __restrict ids) {
  for (std::int64_t k = 0; k < count; ++k) ids[k] = element_at<Stored>(bytes, first + k);
}

template <class Id>
Id* room_for_ids(WindowBags& bags, std::int64_t count) {
  bags.ids.resize(count * sizeof(Id));
  prefetch(bags.ids.data(), bags.ids.size());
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
  within_group_.resize(count);
  for (std::int64_t begin = 0, end = 0; begin < count; begin = end) {
    const DataFiles::Part& part = files_.part_of(rows[begin]);
    const GroupPlace place = part.packed.group_of(rows[begin] - part.first_row);
    const std::int64_t first = part.first_row + place.first_row;
    for (; end < count && rows[end] >= first && rows[end] < first + place.rows; ++end) {
      within_group_[end] = rows[end] - first;
    }
    runs_.push_back({&part, place, begin, end});
  }
  fetch_groups();
}

void SampleReader::fetch_groups() {
  const auto group = [](const Run& run) { return std::pair(run.part, run.place.page); };
  std::ranges::sort(runs_, {}, group);
  std::int64_t bytes = 0;
  for (std::int64_t i = 0; i < runs_.size(); ++i) {
    const bool repeats = i > 0 && group(runs_[i]) == group(runs_[i - 1]);
    runs_[i].position = repeats ? runs_[i - 1].position : bytes;
    bytes = runs_[i].position + runs_[i].place.pages * page_bytes;
  }
  pages_.resize(bytes);

  const auto are_apart = [](const Run& a, const Run& b) {
    return a.part != b.part || b.place.page > a.place.page + a.place.pages;
  };
  for (Run* first = runs_.begin(); first != runs_.end();) {
    Run* last = std::min(std::adjacent_find(first, runs_.end(), are_apart), runs_.end() - 1);
    fetch({first, last + 1});
    first = last + 1;
  }
}

void SampleReader::fetch(std::span<const Run> neighbours) {
  const Run &first = neighbours.front(), &last = neighbours.back();
  const DataFiles::Part& part = *first.part;
  if (!part.file && visited_part_ != &part) {
    visited_file_.emplace(part.packed.path(), RawFile::Mode::read);
    visited_part_ = &part;
  }
  const std::int64_t bytes = last.position + last.place.pages * page_bytes - first.position;
  bool is_intact =
      (part.file ? *part.file : *visited_file_)
          .read_up_to(first.place.page * page_bytes, &pages_[first.position], bytes) == bytes;
  for (std::int64_t checked = -1; const Run& run : neighbours) {
    if (std::exchange(checked, run.position) == run.position) continue;
    is_intact = is_intact && PackedFile::is_intact(run.place, &pages_[run.position]);
  }
  if (is_intact) return;
  std::error_code ignored;
  std::filesystem::remove(part.packed.path(), ignored);
  throw Error("{}: the converted file is damaged, and is now removed; run again to convert it anew",
              part.packed.path().string());
}

template <class T>
void SampleReader::read_numbers(std::size_t column, T otherwise, T* values, std::int64_t stride) {
  const std::int32_t *from = within_group_.data(), *to = places_.data();
  for (const Run& run : runs_) {
    const GroupColumn stored = group_of(run).column(column);
    if (stored.width == 0) return static_cast<void>(std::fill_n(values, places_.size(), otherwise));
    const std::byte* bytes = group_of(run).values(stored);
    with_type(stored.type, [=]<class Stored>(Stored) {
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        values[to[i] * stride] = static_cast<T>(element_at<Stored>(bytes, from[i]));
      }
    });
  }
}

void SampleReader::read_dense(std::size_t column, double* values, std::int64_t stride) {
  if (column >= files_.number_columns) {
    for (std::int64_t i = 0; i < places_.size(); ++i) values[i * stride] = NAN;
    return;
  }
  read_numbers(GroupColumn::first_dense + column, 0.0, values, stride);
  const auto classes = files_.class_places.find(column);
  if (classes == files_.class_places.end()) return;
  for (std::int64_t i = 0; i < places_.size(); ++i) {
    double& value = values[i * stride];
    if (std::isnan(value)) continue;
    value = std::ranges::lower_bound(classes->second, std::pair(value, 0))->second;
  }
}

void SampleReader::read_dense(std::size_t column, Array<double>& values) {
  values.resize(places_.size());
  read_dense(column, values.data(), 1);
}

template <class Id>
void SampleReader::read_uneven_bags(std::size_t column, WindowBags& bags) {
  const std::int32_t *from = within_group_.data(), *to = places_.data();
  bags.offsets.resize(places_.size() + 1);
  first_ids_.resize(places_.size());
  std::int64_t *offsets = bags.offsets.data(), *first_ids = first_ids_.data();
  for (const Run& run : runs_) {
    const Group group = group_of(run);
    const GroupColumn stored = group.column(column);
    const auto find_bags = [=](const auto& offset) {
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        first_ids[i] = offset(from[i]);
        offsets[to[i] + 1] = offset(from[i] + 1) - first_ids[i];
      }
    };
    if (stored.width != GroupColumn::uneven) {
      find_bags([=](std::int64_t row) { return row * stored.width; });
      continue;
    }
    with_id_type<std::uint64_t>(group.head().offset_type, [&]<class Stored>(Stored) {
      find_bags([bytes = group.offsets(stored)](std::int64_t row) -> std::int64_t {
        return element_at<Stored>(bytes, row);
      });
    });
  }
  offsets[0] = 0;
  std::partial_sum(bags.offsets.begin(), bags.offsets.end(), offsets);

  Id* ids = room_for_ids<Id>(bags, offsets[places_.size()]);
  for (const Run& run : runs_) {
    const GroupColumn stored = group_of(run).column(column);
    const std::byte* bytes = group_of(run).values(stored);
    with_id_type<Id>(stored.type, [=]<class Stored>(Stored) {
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        const std::int64_t start = offsets[to[i]];
        copy_ids<Stored>(bytes, first_ids[i], offsets[to[i] + 1] - start, ids + start);
      }
    });
  }
}

template <class Id>
void SampleReader::read_even_bags(std::size_t column, WindowBags& bags) {
  const std::int64_t width = bags.width;
  Id* ids = room_for_ids<Id>(bags, places_.size() * width);
  const std::int32_t *from = within_group_.data(), *to = places_.data();
  for (const Run& run : runs_) {
    const GroupColumn stored = group_of(run).column(column);
    const std::byte* bytes = group_of(run).values(stored);
    with_id_type<Id>(stored.type, [=]<class Stored>(Stored) {
      with_bag_size(width, [=](auto size) {
        for (std::int64_t i = run.begin; i < run.end; ++i)
          copy_ids<Stored>(bytes, from[i] * std::int64_t{size}, size,
                           ids + to[i] * std::int64_t{size});
      });
    });
  }
}

void SampleReader::read_bags(std::size_t column, WindowBags& bags) {
  column += GroupColumn::first_dense + files_.number_columns;
  const auto width_in = [&](const Run& run) { return group_of(run).column(column).width; };
  bags.width = runs_.size() > 0 ? width_in(runs_[0]) : 0;
  if (bags.width < 0 ||
      std::ranges::any_of(runs_, [&](const Run& run) { return width_in(run) != bags.width; }))
    bags.width = 0;
  const auto read_as = [&]<class Id>(Id) {
    bags.width > 0 ? read_even_bags<Id>(column, bags) : read_uneven_bags<Id>(column, bags);
  };
  files_.id_bytes == 4 ? read_as(std::uint32_t{}) : read_as(std::uint64_t{});
}

std::vector<std::string> SampleReader::read_text(std::size_t column) {
  WindowBags bags;
  read_bags(column, bags);
  const std::byte* bytes = bags.ids.data();
  std::vector<std::string> texts(places_.size());
  for (std::int64_t i = 0; i < places_.size(); ++i) {
    for (std::int64_t k = bags.offset(i); k < bags.offset(i + 1); ++k) {
      texts[i] += static_cast<char>(files_.id_bytes == 4 ? element_at<std::uint32_t>(bytes, k)
                                                         : element_at<std::uint64_t>(bytes, k));
    }
  }
  return texts;
}

void SampleReader::read_labels_and_weights(Window& window) {
  window.labels.resize(places_.size());
  read_numbers(GroupColumn::label, 0.0F, window.labels.data());
  window.weights.resize(places_.size());
  read_numbers(GroupColumn::weight, 1.0F, window.weights.data());
}

void SampleReader::read(Window& window) {
  const std::int64_t count = places_.size();
  window.rows.resize(count);
  for (const Run& run : runs_) {
    for (std::int64_t i = run.begin; i < run.end; ++i) {
      window.rows[places_[i]] = run.part->first_row + run.place.first_row + within_group_[i];
    }
  }
  read_labels_and_weights(window);

  const std::int64_t columns = files_.dense_columns;
  window.dense.resize(count * columns);
  prefetch(window.dense.data(), count * columns * sizeof(double));
  for (std::int64_t d = 0; d < columns; ++d) read_dense(d, window.dense.data() + d, columns);
  window.features.resize(files_.features);
  for (std::size_t f = 0; f < files_.features; ++f) read_bags(f, window.features[f]);
}

}  // namespace sparsedist
