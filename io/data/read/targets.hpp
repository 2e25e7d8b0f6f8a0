#pragma once

// From cells to the targets of tasks. Refusals are as in cells.hpp.

#include <set>
#include <string>
#include <string_view>

#include "io/data/read/cells.hpp"
#include "io/data/recipe.hpp"

namespace sparsedist {

/// What tells classes apart: "2" and "2.0" are one, but "a" and "A" are two.
std::string class_spelling(std::string_view text);
/// What a converted file holds for a class. It depends on no other, so one pass finds them all.
double class_code(std::string_view spelling);

class TargetReader {
 public:
  TargetReader(const Recipe& recipe, const TargetSpec& target);

  /// NaN if it is missing. `seen` counts classes, and the values that a binary rule does not name.
  double operator()(std::string_view text, LabelCounts& seen) const;
  double operator()(double value, LabelCounts& seen) const;

  void set_mark(Mark found) { label_.numbers.set_mark(found); }
  /// Whether a value's spelling counts, and not its size.
  bool reads_names() const { return task_.type == TaskType::multiclass; }

 private:
  double binary(float label, LabelCounts& seen) const;
  double in_range(double value) const;
  double code_of(std::string_view text, LabelCounts& seen) const;

  TaskSpec task_;
  LabelReader label_;
  bool has_rule_;
  std::set<std::string> allowed_classes_;  ///< if empty, any
};

/// Refuses more classes than a task may have. `place` names the inputs.
void check_class_count(const TargetSpec& target, const LabelCounts& seen, const std::string& place);
/// Likewise for a binary task's values that fit neither side.
void check_binary_values(const TargetSpec& target, const LabelCounts& seen,
                         const std::string& place);

}  // namespace sparsedist
