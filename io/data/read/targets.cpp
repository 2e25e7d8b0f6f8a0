#include "io/data/read/targets.hpp"

#include <cmath>

#include "io/data/read/ids.hpp"
#include "io/data/read/number_text.hpp"
#include "io/data/scramble.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

std::string class_spelling(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && to_number(text)) text.remove_prefix(1);
  std::string storage;
  return std::string(id_spelling(text, true, storage));
}

double class_code(std::string_view spelling) {
  return static_cast<double>(scramble_text(0, spelling) >> 11);
}

TargetReader::TargetReader(const Recipe& recipe, const TargetSpec& target)
    : task_(target.task),
      label_(recipe.spec, target.rule, "tasks." + task_.name),
      has_rule_(!label_rule(target.rule).empty()) {
  if (!recipe.checks_classes) return;
  for (const std::string& name : task_.classes) allowed_classes_.insert(class_spelling(name));
}

double TargetReader::operator()(std::string_view text, LabelCounts& seen) const {
  if (label_.numbers.is_missing(text)) return NAN;
  if (task_.type == TaskType::binary) return binary(label_(text, seen), seen);
  return reads_names() ? code_of(text, seen) : in_range(label_.numbers(text));
}

double TargetReader::operator()(double value, LabelCounts& seen) const {
  if (std::isnan(checked_dense(value))) return NAN;
  if (task_.type == TaskType::binary) return binary(label_(value, seen), seen);
  return reads_names() ? code_of(spelled_number(value), seen) : in_range(value);
}

double TargetReader::binary(float label, LabelCounts& seen) const {
  if (!has_rule_ && label < 1) seen.add(label < 0 ? "-1" : "0");
  return label > 0;
}

double TargetReader::in_range(double value) const {
  if (task_.type == TaskType::rate && (value < 0 || value > 1)) {
    throw InputError("the target {} is outside [0, 1], but task {} is a rate", value,
                     in_quotes(task_.name));
  }
  if (task_.loss == RegressionLoss::poisson && value < 0) {
    throw InputError("the target {} is negative, but task {} has `loss: poisson`", value,
                     in_quotes(task_.name));
  }
  return value;
}

double TargetReader::code_of(std::string_view text, LabelCounts& seen) const {
  constexpr std::size_t longest = 1000;
  if (text.size() > longest)
    throw InputError("the class {} is longer than {} bytes", in_quotes(text), longest);
  const std::string name = class_spelling(text);
  if (!allowed_classes_.empty() && !allowed_classes_.contains(name)) {
    throw InputError(
        "the class {} is unknown to task {}, whose classes are {}; they are those of the training "
        "data, unless tasks.{}.classes lists them",
        in_quotes(name), in_quotes(task_.name), list_in_quotes(task_.classes), task_.name);
  }
  seen.most = most_classes + 1;
  seen.add(name);
  return class_code(name);
}

void check_class_count(const TargetSpec& target, const LabelCounts& seen,
                       const std::string& place) {
  if (seen.counts.size() <= most_classes) return;
  throw InputError("{}: column {}: task {} has more classes than the limit of {}", place,
                   in_quotes(target.rule.column), in_quotes(target.task.name), most_classes);
}

void check_binary_values(const TargetSpec& target, const LabelCounts& seen,
                         const std::string& place) {
  if (target.task.type != TaskType::binary) return;
  const std::string key = "tasks." + target.task.name;
  if (!label_rule(target.rule).empty()) return check_unlisted_labels(target.rule, seen, place, key);
  if (seen.counts.size() < 2) return;
  throw InputError(
      "{}: column {}: the targets hold both 0 and -1; say which are positive in {}, or add -1 to "
      "data.missing",
      place, in_quotes(target.rule.column), key);
}

}  // namespace sparsedist
