#include "io/data/load/sample_set.hpp"

#include <algorithm>

#include "io/data/read/targets.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

DataFiles::DataFiles(const Recipe& recipe)
    : dense_columns(recipe.spec.dense.size() + recipe.spec.targets.size()),
      features(recipe.batch_bags()),
      number_columns(recipe.number_columns()),
      bag_columns(recipe.bag_columns()),
      spelled(recipe.spelled) {
  for (std::size_t t = 0; t < recipe.targets().size(); ++t) {
    const std::vector<std::string>& classes = recipe.targets()[t].task.classes;
    if (classes.empty()) continue;
    auto& places = class_places[recipe.spec.dense.size() + t];
    for (const std::string& name : classes)
      places.emplace_back(class_code(class_spelling(name)), places.size());
    std::ranges::sort(places);
  }
}

void DataFiles::add(const std::filesystem::path& path) {
  constexpr std::size_t most_open_files = 200;  // a process may often open only 1,024
  PackedFile packed(path);
  const auto& [report, extent, census, page_rows] = packed.index();
  if (census.dense_types.size() != number_columns || census.bags.size() != bag_columns) {
    throw InputError("{}: the converted file is another job's; delete it", path.string());
  }
  if (extent.samples == 0) return;
  for (const Census::BagRange& range : census.bags) {
    if (range.id_bits > UINT32_MAX) id_bytes = 8;
  }
  const std::int64_t first_row = std::exchange(rows, rows + extent.samples);
  auto file = parts.size() < most_open_files ? std::make_unique<RawFile>(path, RawFile::Mode::read)
                                             : nullptr;
  parts.push_back({std::move(packed), first_row, std::move(file)});
}

const DataFiles::Part& DataFiles::part_of(std::int64_t row) const {
  return *(std::ranges::upper_bound(parts, row, {}, &Part::first_row) - 1);
}

std::vector<double> DataFiles::mean_bag_sizes() const {
  std::vector<double> sizes(bag_columns);
  for (std::size_t f = 0; f < bag_columns; ++f) {
    for (const Part& part : parts) sizes[f] += part.packed.index().extent.ids[f];
    sizes[f] /= std::max<std::int64_t>(rows, 1);
  }
  return sizes;
}

}  // namespace sparsedist
