#pragma once

#include <optional>
#include <span>

#include "io/data/load/sample_set.hpp"
#include "io/data/load/window.hpp"

namespace sparsedist {

/// Reads chosen rows of a data set, with one read for each run of neighbouring groups. It allocates
/// nothing once its buffers have grown.
class SampleReader {
 public:
  explicit SampleReader(const DataFiles& files) : files_(files) {}

  /// Fetches and checks the rows' groups. Row `rows[i]` will go to position `places[i]` of each
  /// column; with no places, to position i.
  void choose(std::span<const std::int64_t> rows, std::span<const std::int32_t> places = {});

  void read(Window& window);
  void read_labels_and_weights(Window& window);
  void read_dense(std::size_t column, Array<double>& values);
  void read_bags(std::size_t column, WindowBags& bags);
  /// Of a bag column that holds bytes.
  std::vector<std::string> read_text(std::size_t column);

 private:
  /// The chosen rows [begin, end), which lie in one group.
  struct Run {
    const DataFiles::Part* part;
    GroupPlace place;
    std::int64_t begin;
    std::int64_t end;
    std::int64_t position;  ///< of the group, in `pages_`
  };

  Group group_of(const Run& run) const { return Group(pages_.data() + run.position); }
  void fetch_groups();
  void fetch(std::span<const Run> neighbours);
  template <class T>
  void read_numbers(std::size_t column, T otherwise, T* values, std::int64_t stride = 1);
  void read_dense(std::size_t column, double* values, std::int64_t stride);
  template <class Id>
  void read_even_bags(std::size_t column, WindowBags& bags);
  template <class Id>
  void read_uneven_bags(std::size_t column, WindowBags& bags);

  const DataFiles& files_;
  Array<Run> runs_;  ///< in the order of their groups
  // For each chosen row:
  Array<std::int32_t> within_group_;
  Array<std::int32_t> places_;
  Array<std::int64_t> first_ids_;

  Array<std::byte> pages_;
  std::optional<RawFile> visited_file_;
  const DataFiles::Part* visited_part_ = nullptr;
};

}  // namespace sparsedist
