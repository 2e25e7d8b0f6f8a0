#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sparsedist {

/// A piece of YAML that remembers where it was typed.
struct Yaml {
  enum class Kind {
    null,
    plain,  ///< a scalar without quotes: a number, a flag or text, as its key decides
    text,
    list,
    map
  };

  Kind kind = Kind::null;
  std::string text;
  std::vector<Yaml> items;  ///< of a list or a map, in the order typed
  std::string key;          ///< within a map
  std::string place;        ///< "job.yaml:12" or "--set train.batch"
  bool from_command_line = false;

  bool is_scalar() const { return kind == Kind::plain || kind == Kind::text; }
  const Yaml* find(std::string_view name) const;
  Yaml* find(std::string_view name);
};

inline constexpr std::size_t max_job_bytes = 4 << 20;  ///< also with its aliases expanded
inline constexpr std::size_t max_job_values = 500'000;
inline constexpr std::size_t max_job_depth = 32;

/// Parses one document, expanding aliases and merge keys. `source` names it in places.
Yaml parse_yaml(std::string_view text, const std::string& source, bool from_command_line = false);

/// Parses a file. `what` it should be, such as "job", is for messages.
Yaml load_yaml(const std::filesystem::path& file, const char* what);

/// A whole document, or with `one_line` a value fit for a message.
std::string to_yaml(const Yaml& value, bool one_line = false);

/// Applies "train.batch=512" to a job.
void apply_setting(Yaml& job, std::string_view setting);

}  // namespace sparsedist
