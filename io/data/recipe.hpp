#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/samples.hpp"

namespace sparsedist {

/// What to take from an input.
///
/// Its Samples' numbers are the dense columns, the targets, and the time. Their bags are the
/// features, the weighted ones' weights, and then the bytes of the copied and the spelled columns.
struct Recipe {
  /// A history is read as the column that it is made of, unless its table reads that anyway. A
  /// retrieval task has no target to read.
  Recipe(DataSpec job_spec, bool with_labels, std::vector<std::string> copied_columns = {});

  bool reads_label() const { return labelled && spec.has_label; }
  bool weighted() const { return labelled && !spec.weight.empty(); }
  std::span<const TargetSpec> targets() const {
    return std::span(spec.targets).first(labelled ? spec.targets.size() : 0);
  }
  /// Every column's name, perhaps more than once.
  std::vector<std::string> column_names() const;
  /// Adds the columns that `metrics` names to the spelled ones.
  void spell_metric_columns();
  /// Adds those columns of `data.events` that the spec names.
  void read_events();
  /// Its place among the spelled columns, to which it is added if need be.
  std::size_t spell(const std::string& column);

  /// How many dense columns share the cell whose first is column `d`.
  std::size_t cell_width(std::size_t d) const;
  std::size_t time_column() const { return spec.dense.size() + targets().size(); }
  std::size_t number_columns() const { return time_column() + !time.empty(); }
  /// The bag column that has a feature's ids, or -1.
  int bag_of(const FeatureSpec& feature) const;
  /// The bag column that has a column's usual spelling, or -1.
  int spelling_of(const std::string& column) const;
  /// The bag column of each feature's weights, or -1.
  std::vector<int> weight_columns() const;
  /// How many bag columns a batch has.
  std::size_t batch_bags() const;
  std::size_t first_spelled() const { return batch_bags() + copy.size(); }
  std::size_t bag_columns() const { return first_spelled() + spelled.size(); }
  Samples no_samples() const { return {number_columns(), bag_columns(), targets().size()}; }

  DataSpec spec;  ///< with each format's defaults filled in
  bool labelled;  ///< whether the label, the weight and the targets are read
  std::vector<std::string> copy;
  std::vector<std::string> spelled;  ///< columns kept as text, in the spelling of hashed ids
  std::string time;                  ///< a column, or empty
  /// Whether a class that its task does not list makes a row malformed. Otherwise it is only
  /// counted, so that one converted file serves before and after the classes are known.
  bool checks_classes = false;
  bool is_side_table = false;
  bool reads_events = false;
};

/// "rating at_least 4", or empty if the label is taken as it is.
std::string label_rule(const LabelSpec& label);

/// Criteo's: "label", "I1" to "I13", "C1" to "C26".
std::vector<std::string> criteo_columns();
/// "I1" to "I`count`", for the prefix "I".
std::vector<std::string> numbered_columns(const std::string& prefix, std::int64_t count);

}  // namespace sparsedist
