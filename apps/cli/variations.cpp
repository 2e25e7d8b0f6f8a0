#include "apps/cli/variations.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr std::size_t most_combinations = 1024;

std::string without_spaces(std::string text) {
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

std::vector<std::string> split_values(std::string_view list) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (const char c : list) {
    if (quote) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '[' || c == '{') {
      ++depth;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',' && depth == 0) {
      values.emplace_back();
      continue;
    }
    values.back() += c;
  }
  std::ranges::transform(values, values.begin(), without_spaces);
  return values;
}

}  // namespace

Variations::Variations(std::span<const std::string> flags) {
  for (const std::string& flag : flags) {
    const std::size_t equals = std::min(flag.find('='), flag.size());
    const std::string key = without_spaces(flag.substr(0, equals));
    const auto values = split_values(flag.substr(std::min(equals + 1, flag.size())));
    if (key.empty() || std::ranges::count(values, "") > 0) {
      throw InputError("--vary {}: expected KEY=A,B with no value left empty", flag);
    }
    if (std::ranges::count(keys, key) > 0) throw InputError("--vary names {} twice", key);
    if (combinations.size() * values.size() > most_combinations) {
      throw InputError("--vary {} makes more than {} combinations", key, most_combinations);
    }
    keys.push_back(key);
    for (const auto& earlier : std::exchange(combinations, {})) {
      for (const std::string& value : values) combinations.emplace_back(earlier).push_back(value);
    }
  }
}

}  // namespace sparsedist
