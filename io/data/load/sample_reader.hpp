#pragma once

#include <optional>
#include <span>

#include "io/data/load/sample_set.hpp"
#include "io/data/load/window.hpp"

namespace sparsedist {

/// Reads chosen rows of a data set, column by column, with one read for each run of nearby rows.
/// It allocates nothing once its buffers have grown.
class SampleReader {
 public:
  explicit SampleReader(const DataFiles& files) : files_(files) {}

  /// Row `rows[i]` will go to position `places[i]` of each column; with no places, to position i.
  void choose(std::span<const std::int64_t> rows, std::span<const std::int32_t> places = {});

  void read(Window& window);
  void read_dense(std::size_t column, Array<double>& values);
  void read_bags(std::size_t column, WindowBags& bags);

 private:
  /// The chosen rows [begin, end), which lie among `span` rows of a part from `first` on.
  struct Run {
    const DataFiles::Part* part;
    std::int64_t first;
    std::int64_t span;
    std::int64_t begin;
    std::int64_t end;
  };

  const std::byte* fetch(const Run& run, const StoredArray& array, std::int64_t first,
                         std::int64_t count);
  template <class T, class Locate>
  void read_numbers(Locate locate, T absent, T* values, std::int64_t stride = 1);
  template <class Id>
  void read_even_bags(std::size_t column, WindowBags& bags);
  template <class Id>
  void read_uneven_bags(std::size_t column, WindowBags& bags);
  void read_bag_sizes(const Run& run, const StoredBags& stored, WindowBags& bags);

  const DataFiles& files_;
  Array<Run> runs_;
  // For each chosen row:
  Array<std::int32_t> within_run_;
  Array<std::int32_t> places_;
  Array<std::int64_t> first_ids_;

  Array<std::byte> bytes_;
  std::optional<RawFile> visited_file_;
  const DataFiles::Part* visited_part_ = nullptr;
};

}  // namespace sparsedist
