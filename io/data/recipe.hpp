#pragma once

#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

/// What to take from every input of a job.
struct Recipe {
  Recipe(DataSpec job_spec, bool with_labels, std::vector<std::string> copied_columns = {});

  /// Columns that `predict` copies follow the features, as bags of bytes.
  std::size_t bag_columns() const { return spec.features.size() + copy.size(); }
  Samples no_samples() const { return {spec.dense.size(), bag_columns()}; }
  bool weighted() const { return labelled && !spec.weight.empty(); }
  /// "rating at_least 4", or empty if the label is taken as it is.
  std::string label_rule() const;

  DataSpec spec;  ///< with each format's defaults filled in
  bool labelled;
  std::vector<std::string> copy;
};

/// Criteo's: "label", "I1" to "I13", "C1" to "C26".
std::vector<std::string> criteo_columns();
/// "I1" to "I`count`", for the prefix "I".
std::vector<std::string> numbered_columns(const std::string& prefix, std::int64_t count);

}  // namespace sparsedist
