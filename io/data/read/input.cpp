#include "io/data/read/input.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The folders that exist as spelled are no patterns, whatever characters their names hold.
std::string as_pattern(const std::string& path) {
  fs::path folder = fs::path(path).parent_path();
  while (folder.has_relative_path() && !is_present(folder)) folder = folder.parent_path();
  std::string pattern;
  for (const char c : folder.string()) {
    if (std::strchr("*?[\\", c)) pattern += '\\';
    pattern += c;
  }
  return pattern + path.substr(folder.string().size());
}

std::vector<std::string> expand_glob(const std::string& path) {
  const std::string pattern = as_pattern(path);
  if (is_present(path) || !glob_pattern_p(pattern.c_str(), 1)) return {path};
  glob_t matches{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  if (paths.empty()) throw InputError("{}: no file matches this pattern", path);
  std::ranges::sort(paths, naturally_before);
  return paths;
}

void add_stamp(Input& input, const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    throw InputError("{}: cannot open the file: {}", path, std::strerror(errno));
  }
  if (S_ISDIR(status.st_mode)) {
    throw InputError("{}: this is a folder; name its files, as in {}", path,
                     (fs::path(path) / "*").string());
  }
  if (!S_ISREG(status.st_mode)) {
    throw InputError("{}: this is a pipe or a device; save its content to a file", path);
  }
  input.bytes += status.st_size;
  // Unlike the time of modification, that of the last status change cannot be set back.
  input.stamp += fmt::format("{} {} {}.{} {}.{}\n", fs::canonical(path).string(), status.st_size,
                             status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                             status.st_ctim.tv_nsec);
}

/// Any of a day's files stands for all three. Returns the dense one, then the others.
std::vector<std::string> npy_trio(const std::string& path) {
  const std::array<std::string, 5> endings{"_sparse.npy", "_sparse_multi_hot.npz", "_sparse.npz",
                                           "_dense.npy", "_labels.npy"};
  const auto named = std::ranges::find_if(endings, [&](auto& end) { return path.ends_with(end); });
  if (named == endings.end()) {
    throw InputError("{}: the name of an npy input must end in {}", path, list_in_quotes(endings));
  }
  const std::string stem = path.substr(0, path.size() - named->size());
  const auto last_sparse = endings.begin() + 3;
  auto sparse = named;
  if (named >= last_sparse) {
    sparse = std::find_if(endings.begin(), last_sparse,
                          [&](auto& end) { return is_present(stem + end); });
    if (sparse == last_sparse) sparse = endings.begin();
  }
  return {stem + "_dense.npy", stem + *sparse, stem + "_labels.npy"};
}

}  // namespace

std::string delimiter_named(const std::string& name) {
  return name == "tab" || name == "\\t" ? "\t" : name == "space" ? " " : name;
}

std::optional<DataFormat> format_named(std::string_view path) {
  using enum DataFormat;
  static const std::map<std::string, DataFormat> by_ending{
      {".h5", hdf5},       {".hdf5", hdf5},   {".parquet", parquet}, {".csv", csv},
      {".tsv", csv},       {".jsonl", jsonl}, {".ndjson", jsonl},    {".json", jsonl},
      {".libsvm", libsvm}, {".svm", libsvm},  {".libffm", libsvm},   {".ffm", libsvm}};
  for (const std::string_view ending : {".gz", ".zst", ".bz2", ".xz", ".zip"}) {
    if (path.ends_with(ending)) path.remove_suffix(ending.size());
  }
  const auto found = by_ending.find(lower_case(fs::path(path).extension().string()));
  return found == by_ending.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Input> find_inputs(const DataSpec& spec, const std::vector<InputSpec>& entries) {
  std::vector<Input> inputs;
  for (const InputSpec& entry : entries) {
    if (spec.format == DataFormat::synthetic) return {{entry.path}};
    const std::size_t earlier = inputs.size();
    for (const std::string& path : expand_glob(entry.path)) {
      Input input{.path = path,
                  .skip_rows = entry.skip_rows.value_or(spec.skip_rows),
                  .delimiter = entry.delimiter ? entry.delimiter : spec.delimiter,
                  .columns = entry.columns.value_or(spec.columns)};
      if (input.delimiter) input.delimiter = delimiter_named(*input.delimiter);
      if (spec.format == DataFormat::npy) {
        const std::vector<std::string> trio = npy_trio(path);
        if (inputs.size() > earlier && inputs.back().path == trio[0]) continue;
        input.path = trio[0];
        input.companions = {trio[1], trio[2]};
        add_stamp(input, trio[1]);
        if (is_present(trio[2])) add_stamp(input, trio[2]);
      }
      add_stamp(input, input.path);
      inputs.push_back(std::move(input));
    }
  }
  return inputs;
}

}  // namespace sparsedist
