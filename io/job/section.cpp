#include "io/job/section.hpp"

#include <algorithm>
#include <utility>

#include "mpi/error.hpp"

namespace sparsedist {

Section::Section(JobReading& reading, const Yaml& value, std::string path, std::string pattern)
    : reading_(reading),
      value_(value),
      path_(path.empty() ? "" : std::move(path) + '.'),
      pattern_(pattern.empty() ? "" : std::move(pattern) + '.'),
      absent_{.place = value.place} {}

Yaml Section::read(JobReading& reading, const Yaml& given, const std::string& path,
                   const std::string& pattern, const Reader& reader) {
  if (given.kind != Yaml::Kind::map && given.kind != Yaml::Kind::null) {
    Given{given, path.empty() ? "a job" : path}.refuse("a map of keys, as in 'key: value'");
  }
  Section section(reading, given, path, pattern);
  reader(section);
  section.refuse_unknown_keys();
  section.as_run_.key = given.key;
  return std::move(section.as_run_);
}

Yaml Section::nested(const Yaml& value, const std::string& path, const std::string& pattern,
                     const Reader& reader) const {
  return read(reading_, value, path, pattern, reader);
}

void Section::section(const std::string& name, const Reader& reader) {
  if (declare(name)) record(name, nested(given(name).value, path_ + name, pattern_ + name, reader));
}

void Section::custom(const std::string& name, const std::function<Yaml(const Given&)>& reader) {
  if (declare(name)) record(name, reader(given(name)));
}

void Section::only_if(bool applies, const std::string& otherwise,
                      const std::function<void()>& keys) {
  const auto outer = unused_because_;
  if (!applies && !outer) unused_because_ = otherwise;
  keys();
  unused_because_ = outer;
}

void Section::require(const std::string& name, bool holds, const std::string& cause) {
  if (holds || unused_because_ || !reading_.refusal.empty()) return;
  reading_.refusal = fmt::format("{}: {}{} {}", place(name), path_, name, cause);
}

void Section::warn(const std::string& name, const std::string& warning) {
  reading_.warnings.push_back(fmt::format("{}: {}", place(name), warning));
}

bool Section::has(const std::string& name) const {
  return given(name).value.kind != Yaml::Kind::null;
}

const std::string& Section::place(const std::string& name) const {
  const Yaml* found = value_.find(name);
  return (found ? *found : value_).place;
}

bool Section::declare(const std::string& name) {
  declared_.push_back(name);
  reading_.known_keys.insert(pattern_ + name);
  if (unused_because_ && has(name)) {
    warn(name, fmt::format("{}{} has no effect {}", path_, name, *unused_because_));
  }
  return !unused_because_;
}

Given Section::given(const std::string& name, Bounds range) const {
  const Yaml* found = value_.find(name);
  return {found ? *found : absent_, path_ + name, range, reading_.folder};
}

void Section::record(const std::string& name, Yaml value) {
  if (value.kind == Yaml::Kind::null) return;
  value.key = name;
  value.place = place(name);
  as_run_.items.push_back(std::move(value));
}

void Section::refuse_unknown_keys() const {
  for (const Yaml& item : value_.items) {
    if (std::find(declared_.begin(), declared_.end(), item.key) != declared_.end()) continue;
    throw InputError("{}: unknown key '{}{:.80}'; the nearest valid key is '{}{}'{}", item.place,
                     path_, item.key, path_, nearest(item.key, declared_),
                     item.key.find(':') == item.key.npos ? "" : " (a space must follow a colon)");
  }
}

}  // namespace sparsedist
