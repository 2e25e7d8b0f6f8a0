// JSON Lines: an object on each line. A column is a key, or a path of keys with dots between them.

#include <nlohmann/json.hpp>

#include "io/data/read/line_source.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

using Json = nlohmann::json;

/// A line may nest without end, and the stack does not.
constexpr int deepest_json = 32;

/// Python writes a missing number as NaN, which JSON lacks.
std::string with_nulls_for_nan(std::string_view line) {
  std::string text;
  for (bool is_quoted = false; !line.empty();) {
    const bool is_nan = !is_quoted && line.starts_with("NaN");
    const std::size_t size = is_nan ? 3 : line[0] == '\\' && line.size() > 1 ? 2 : 1;
    is_quoted ^= line[0] == '"';
    text += is_nan ? "null" : line.substr(0, size);
    line.remove_prefix(size);
  }
  return text;
}

Json parse_object(std::string_view line) {
  Json object = line.find("NaN") == line.npos
                    ? Json::parse(line, nullptr, false)
                    : Json::parse(with_nulls_for_nan(line), nullptr, false);
  if (object.is_object()) return object;
  expect_utf8(line);
  throw InputError("{} is not a JSON object; JSON Lines has one whole object on each line",
                   in_quotes(line));
}

std::string scalar_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_unsigned()) return std::to_string(value.get<std::uint64_t>());
  return value.is_null() ? "" : value.dump();
}

void add_paths(const Json& value, const std::string& path, int depth,
               std::set<std::string>& paths) {
  constexpr std::size_t most_paths = 20'000;
  if (!value.is_structured() || depth > deepest_json) return;
  for (const auto& [key, inner] : value.items()) {
    if (value.is_array()) {
      add_paths(inner, path, depth + 1, paths);
    } else if (paths.size() < most_paths) {
      add_paths(inner, *paths.insert(path + key).first + '.', depth + 1, paths);
    }
  }
}

class JsonlSource final : public LineSource {
 public:
  JsonlSource(const Input& input, const Recipe& recipe)
      : LineSource(input, recipe), input_(input), spec_(recipe.spec) {
    for (const std::string& name : names()) {
      used_keys_.insert(name);
      for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != name.npos;)
        used_keys_.insert(name.substr(0, dot));
    }
    for (const FeatureSpec& feature : spec_.features) {
      if (feature.is_weighted) weighted_.insert(feature.column);
    }
  }

  std::vector<std::string> column_names() const override {
    std::set<std::string> paths;
    visit_first_lines(input_, spec_, [&](std::string_view line) {
      try {
        add_paths(parse_object(line), "", 0, paths);
      } catch (const InputError&) {
        // Reading the file will refuse the line, and give its place.
      }
    });
    return {paths.begin(), paths.end()};
  }

 private:
  bool cut(std::string_view line) override {
    const Json object = parse_object(line);
    for (auto entry = object.begin(); entry != object.end(); ++entry) {
      if (!used_keys_.contains(entry.key())) note_unused(entry.key());
    }
    for (column_ = 0; column_ < names().size(); ++column_) follow(object, names()[column_], 0);
    return true;
  }

  /// `lists` counts the arrays on the way. Each object of one may add a value.
  void follow(const Json& value, std::string_view path, int lists) {
    if (lists > deepest_json) refuse("its arrays are nested too deeply");
    if (value.is_array()) {
      if (path.empty()) list_of(column_);
      for (const Json& item : value) follow(item, path, lists + 1);
    } else if (path.empty()) {
      take(value, lists > 0);
    } else if (value.is_object()) {
      // A key may have dots of its own, so the longest one that fits is taken.
      for (std::size_t end = path.size(); end > 0 && end != path.npos;
           end = path.rfind('.', end - 1)) {
        const auto found = value.find(path.substr(0, end));
        if (found == value.end()) continue;
        return follow(*found, path.substr(std::min(end + 1, path.size())), lists);
      }
    }
  }

  void take(const Json& value, bool is_item) {
    if (!value.is_object()) {
      return is_item ? list_of(column_).push_back(scalar_text(value))
                     : set_cell(column_, scalar_text(value));
    }
    if (!weighted_.contains(names()[column_]))
      refuse("it holds an object; name one of its keys after a dot");
    std::vector<std::string>& items = list_of(column_);
    for (const auto& [id, weight] : value.items()) {
      if (!weight.is_number())
        refuse(fmt::format("the weight of {} is not a number", in_quotes(id)));
      items.push_back(id + ':' + scalar_text(weight));
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError("column {}: {}", in_quotes(names()[column_]), cause);
  }

  Input input_;
  const DataSpec& spec_;
  std::set<std::string> used_keys_;  ///< at the top
  std::set<std::string> weighted_;   ///< columns that may be objects of weights by id
  std::size_t column_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_jsonl(const Input& input, const Recipe& recipe) {
  return std::make_unique<JsonlSource>(input, recipe);
}

}  // namespace sparsedist
