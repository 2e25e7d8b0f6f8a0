#include "io/data/load/sample_set.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {

DataFiles::DataFiles(const Recipe& recipe)
    : dense_columns(recipe.spec.dense.size()),
      features(recipe.spec.features.size()),
      bag_columns(recipe.bag_columns()) {}

void DataFiles::add(const std::filesystem::path& path, const Recipe& recipe) {
  constexpr std::size_t most_open_files = 200;  // a process may often open only 1,024
  auto columns = StoredColumns::of(DataFile(path, recipe));
  if (!columns) throw InputError("{}: the file changed while it was being read", path.string());
  if (columns->samples == 0) return;
  Part& part = parts.emplace_back(Part{path, rows, std::move(*columns), nullptr});
  if (parts.size() <= most_open_files) {
    part.file = std::make_unique<RawFile>(path, RawFile::Mode::read);
  }
  rows += part.columns.samples;
  for (const StoredBags& bags : part.columns.bags) {
    using enum h5::Type;
    if (bags.ids.type != uint8 && bags.ids.type != uint16 && bags.ids.type != uint32) id_bytes = 8;
  }
}

const DataFiles::Part& DataFiles::part_of(std::int64_t row) const {
  return *(std::ranges::upper_bound(parts, row, {}, &Part::first_row) - 1);
}

std::vector<double> DataFiles::mean_bag_sizes() const {
  std::vector<double> sizes(bag_columns);
  for (std::size_t f = 0; f < bag_columns; ++f) {
    for (const Part& part : parts) sizes[f] += part.columns.bags[f].id_count;
    sizes[f] /= std::max<std::int64_t>(rows, 1);
  }
  return sizes;
}

}  // namespace sparsedist
