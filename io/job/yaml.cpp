#include "io/job/yaml.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// The first key of a dotted path. A table's or column's name may itself hold dots.
std::string_view first_key(const Yaml& map, std::string_view path) {
  std::string_view key = path.substr(0, path.find('.'));
  for (const Yaml& item : map.items) {
    const bool matches = path == item.key || path.starts_with(item.key + '.');
    if (matches && item.key.size() > key.size()) key = path.substr(0, item.key.size());
  }
  return key;
}

}  // namespace

const Yaml* Yaml::find(std::string_view name) const {
  const auto item = std::find_if(items.begin(), items.end(),
                                 [&](const Yaml& candidate) { return candidate.key == name; });
  return item == items.end() ? nullptr : &*item;
}

Yaml* Yaml::find(std::string_view name) {
  return const_cast<Yaml*>(std::as_const(*this).find(name));
}

Yaml load_yaml(const std::filesystem::path& file, const char* what) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(max_job_bytes + 1, '\0');
  stream.read(text.data(), std::ssize(text));
  if (!stream && !stream.eof()) {
    throw InputError("{}: cannot read the {}: {}", file.string(), what, std::strerror(errno));
  }
  text.resize(stream.gcount());
  if (text.starts_with("\x89HDF")) {
    throw InputError("{}: this is an HDF5 file, where a {} file is expected", file.string(), what);
  }
  return parse_yaml(text, file.string());
}

void apply_setting(Yaml& job, std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) {
    throw InputError("--set {}: expected KEY=VALUE, as in train.batch=512", setting);
  }
  std::string_view path = setting.substr(0, equals);
  const std::string place = fmt::format("--set {}", path);
  if (std::cmp_greater(std::count(path.begin(), path.end(), '.'), max_job_depth)) {
    throw InputError("{:.80}: nested more than {} deep", place, max_job_depth);
  }

  Yaml* target = &job;
  for (bool more = true; more;) {
    if (target->kind == Yaml::Kind::null) target->kind = Yaml::Kind::map;
    if (target->kind != Yaml::Kind::map) {
      throw InputError("{}: '{}' holds {} and has no keys; set it whole", place, target->key,
                       to_yaml(*target, true));
    }
    const std::string key(first_key(*target, path));
    if (key.empty()) throw InputError("{}: a key is empty", place);
    more = key.size() < path.size();
    path.remove_prefix(key.size() + more);
    Yaml* found = target->find(key);
    target = found ? found : &target->items.emplace_back(Yaml{.key = key, .place = place});
  }
  Yaml value = parse_yaml(setting.substr(equals + 1), place, true);
  value.key = target->key;
  *target = std::move(value);
}

}  // namespace sparsedist
