#include "io/data/read/libsvm_source.hpp"

#include <algorithm>

#include "io/data/read/line_source.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

bool is_field_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

template <class Use>
void for_each_word(std::string_view line, Use&& use) {
  for (line = trim(line.substr(0, line.find('#'))); !line.empty();) {
    const std::size_t end = std::min(line.find_first_of(" \t"), line.size());
    use(line.substr(0, end));
    line = trim(line.substr(end));
  }
}

struct SvmEntry {
  explicit SvmEntry(std::string_view word) : pair(word) {
    const auto colons = std::ranges::count(word, ':');
    if (colons == 2) {
      field = word.substr(0, word.find(':'));
      pair.remove_prefix(field.size() + 1);
    }
    index = pair.substr(0, pair.find(':'));
    if (colons == 1 || (colons == 2 && is_field_number(field)))
      value = pair.substr(index.size() + 1);
    if (index.empty() || value.empty())
      throw InputError("{} is neither index:value nor field:index:value", in_quotes(word));
  }

  std::string_view field;  ///< empty in plain libsvm
  std::string_view pair, index, value;
};

class LibsvmSource final : public LineSource {
 public:
  LibsvmSource(const Input& input, const Recipe& recipe) : LineSource(input, recipe) {
    for (int column = 0; column < std::ssize(names()); ++column) {
      const std::string& name = names()[column];
      if (name == "label" || name == "qid" || name == "features") {
        (name == "label" ? label_ : name == "qid" ? qid_ : features_) = column;
      } else if (is_field_number(name)) {
        fields_[name] = column;
      } else if (name.starts_with('I') && is_field_number(name.substr(1))) {
        values_[name.substr(1)] = column;
      } else {
        throw InputError(
            "{}: there is no column {}; libsvm has 'label', 'qid', 'features', a libffm field's "
            "number such as '3', and 'I3' for the value of that index or field",
            input.path, in_quotes(name));
      }
    }
  }

 private:
  bool cut(std::string_view line) override {
    if (line.starts_with('#')) return false;
    // The format leaves zeros out.
    for (const auto& [number, column] : values_) set_cell(column, "0");
    if (features_ >= 0) list_of(features_);
    bool is_first = true;
    for_each_word(line, [&](std::string_view word) {
      // A file to predict may have no labels.
      if (!std::exchange(is_first, false) || word.find(':') != word.npos)
        return add(SvmEntry(word));
      if (label_ >= 0) set_cell(label_, word);
    });
    return true;
  }

  void add(const SvmEntry& entry) {
    if (entry.index == "qid" && entry.field.empty())
      return qid_ >= 0 ? set_cell(qid_, entry.value) : note_unused("qid");
    if (features_ >= 0) list_of(features_).emplace_back(entry.pair);
    const auto value = values_.find(entry.field.empty() ? entry.index : entry.field);
    if (value != values_.end()) set_cell(value->second, entry.value);
    if (const auto field = fields_.find(entry.field); field != fields_.end()) {
      list_of(field->second).emplace_back(entry.pair);
    } else if (features_ < 0 && value == values_.end()) {
      note_unused(entry.field.empty() ? "features" : entry.field);
    }
  }

  int label_ = -1, qid_ = -1, features_ = -1;
  std::map<std::string, int, std::less<>> fields_, values_;  ///< columns, by their numbers
};

}  // namespace

std::unique_ptr<Source> open_libsvm(const Input& input, const Recipe& recipe) {
  return std::make_unique<LibsvmSource>(input, recipe);
}

std::vector<std::string> preset_libsvm_columns(const DataSpec& spec) {
  std::set<std::string, decltype(&naturally_before)> fields(naturally_before);
  const auto add_field = [&](std::string_view word) {
    const std::string_view field = word.substr(0, word.find(':'));
    if (std::ranges::count(word, ':') == 2 && is_field_number(field)) fields.emplace(field);
  };
  try {
    for (const Input& input : find_inputs(spec, spec.train)) {
      visit_first_lines(input, spec,
                        [&](std::string_view line) { for_each_word(line, add_field); });
      if (input.bytes > 0) break;
    }
  } catch (const InputError&) {
    // Opening the data will say what is wrong with it.
  }
  if (fields.empty()) return {"features"};
  return {fields.begin(), fields.end()};
}

}  // namespace sparsedist
