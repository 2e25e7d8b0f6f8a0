#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "io/job/scalars.hpp"
#include "io/job/yaml.hpp"

namespace sparsedist {

/// What the sections of one job share.
struct JobReading {
  std::filesystem::path folder;
  std::set<std::string> known_keys;  ///< as the manual spells them: "tables.NAME.rows"
  std::vector<std::string> warnings;
  /// The first refusal. It waits until all is read, since a misspelt key may be its true cause.
  std::string refusal;
};

/// One map of a job. Naming a key here, once, reads it, records it in the job as run, and lists it
/// among the valid keys. A field's value beforehand is its default; a null leaves it alone.
class Section {
 public:
  using Reader = std::function<void(Section&)>;

  /// Reads `given` as the map at `path`, refuses the keys that `reader` does not name, and returns
  /// the map as run. `pattern` is the path with NAME in place of the user's names.
  static Yaml read(JobReading& reading, const Yaml& given, const std::string& path,
                   const std::string& pattern, const Reader& reader);

  template <class T>
  void key(const std::string& name, T& field, Bounds range = {}) {
    if (!declare(name)) return;
    if (has(name)) decode(given(name, range), field);
    record(name, encode(field));
  }

  /// A key with no default, whose field stays empty.
  template <class T>
  void optional(const std::string& name, T& field, Bounds range = {}) {
    if (declare(name) && has(name)) key(name, field, range);
  }

  template <class T>
  void required(const std::string& name, T& field, Bounds range = {}) {
    optional(name, field, range);
    require(name, has(name), "is missing");
  }

  void section(const std::string& name, const Reader& reader);

  /// A map that is absent unless it is given, or its field has a default.
  template <class T, class Function>
  void optional_section(const std::string& name, std::optional<T>& field, Function&& reader) {
    const bool exists = has(name) || field;
    only_if(exists, "", [&] {
      T value = field.value_or(T{});
      section(name, [&](Section& inner) { reader(inner, value); });
      if (exists) field = value;
    });
  }

  /// A key of any other shape. `reader` returns it as run, or null.
  void custom(const std::string& name, const std::function<Yaml(const Given&)>& reader);
  /// Reads a map within a custom key.
  Yaml nested(const Yaml& value, const std::string& path, const std::string& pattern,
              const Reader& reader) const;

  /// Unless `applies`, the keys that `keys` names are valid but unread, and draw a warning.
  void only_if(bool applies, const std::string& otherwise, const std::function<void()>& keys);

  /// Refuses the job, as "PLACE: KEY CAUSE", unless `holds`.
  void require(const std::string& name, bool holds, const std::string& cause);

  void warn(const std::string& name, const std::string& warning);

  bool has(const std::string& name) const;
  /// Of the key or, if it is absent, of the section.
  const std::string& place(const std::string& name = "") const;

 private:
  Section(JobReading& reading, const Yaml& value, std::string path, std::string pattern);

  /// Returns whether the key applies.
  bool declare(const std::string& name);
  Given given(const std::string& name, Bounds range = {}) const;
  void record(const std::string& name, Yaml value);
  void refuse_unknown_keys() const;

  JobReading& reading_;
  const Yaml& value_;
  std::string path_;  ///< ends in a dot, unless empty
  std::string pattern_;
  Yaml absent_;
  Yaml as_run_{.kind = Yaml::Kind::map};
  std::vector<std::string> declared_;
  std::optional<std::string> unused_because_;
};

}  // namespace sparsedist
