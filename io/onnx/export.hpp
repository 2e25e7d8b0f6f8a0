#pragma once

// A model as ONNX, which takes raw values and needs nothing of ours. See docs/export.md.

#include <filesystem>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/model/model_file.hpp"
#include "lib/graph/graph.hpp"

namespace sparsedist::exporting {

struct Subject {
  const ModelFile& model;
  const DataSpec& data;
  const Graph& graph;
  std::span<const float> item_vectors;  ///< of a retrieval model, in its catalogue's order
};

/// One rank calls it. Returns the files that it wrote, of which `path` is committed last.
std::vector<std::filesystem::path> export_model(World& world, const Subject& subject,
                                                const std::filesystem::path& path);

/// Where a retrieval model's items go: NAME.items.h5.
std::filesystem::path items_beside(std::filesystem::path path);

// The parts:

/// How each input is made from a row's cells, as JSON.
std::string describe_inputs(const Subject& subject, const std::vector<std::string>& inputs,
                            const std::string& stamp);
void write_items(const Subject& subject, const std::string& stamp,
                 const std::filesystem::path& path);

}  // namespace sparsedist::exporting
