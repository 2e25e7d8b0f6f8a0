#include "apps/run/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "apps/run/console.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/job/plan_file.hpp"
#include "io/results/csv.hpp"
#include "io/results/run_folder.hpp"

namespace sparsedist {
namespace {

bool is_hdf5_output(const std::filesystem::path& path, OutputKind kind) try {
  const h5::File file = h5::File::open(path);
  const std::string format = file.format_name();
  if (kind == OutputKind::data_set) return format == data_format.name && file.has("/conversion");
  if (kind == OutputKind::compact_model) return file.has_attribute("compact_bits");
  return format == (kind == OutputKind::vectors ? vectors_format : predictions_format).name;
} catch (const InputError&) {
  return false;
}

bool is_output(const std::filesystem::path& path, OutputKind kind,
               std::span<const std::string> copyable) {
  if (kind == OutputKind::plan) return is_plan_file(path);
  if (path.extension() != ".csv") return is_hdf5_output(path, kind);
  std::string start(1 << 16, '\0');
  std::ifstream(path).getline(start.data(), std::ssize(start));
  start.resize(start.find('\0'));
  std::string_view header = start;
  if (kind == OutputKind::vectors)
    return header.starts_with("id,v0") && header.find_last_not_of(",v0123456789") == 1;
  const auto comes_next = [&](const std::string& name) {
    return header.starts_with(csv_cell(name) + ',');
  };
  for (auto next = copyable.begin();
       (next = std::ranges::find_if(copyable, comes_next)) != copyable.end();) {
    header.remove_prefix(csv_cell(*next).size() + 1);
  }
  return kind == OutputKind::predictions && header == "prediction";
}

}  // namespace

std::filesystem::path default_run_folder(const std::filesystem::path& job) {
  return "runs" / job.stem();
}

std::filesystem::path cache_of_run(const std::filesystem::path& folder,
                                   const std::filesystem::path& otherwise) {
  const auto cache = folder / "cache";
  return access(cache.c_str(), W_OK) == 0 ? cache : otherwise;
}

void prepare_output(const std::filesystem::path& out, OutputKind kind, bool overwrite,
                    std::span<const std::string> inputs, std::span<const std::string> copyable) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(out, input, error)) {
      throw InputError("--out {} would replace the input {}", out.string(), input);
    }
  }
  if (exists(out, error)) {
    if (!is_regular_file(out, error))
      throw InputError("--out {} is a folder or a device", out.string());
    if (!overwrite && file_size(out, error) > 0 && !is_output(out, kind, copyable)) {
      constexpr std::array kinds{"file of predictions", "file of vectors", "pruned model",
                                 "converted data set", "plan"};
      throw InputError(
          "--out {} would replace a file that is no {}; choose another, or add --overwrite",
          out.string(), kinds.at(static_cast<std::size_t>(kind)));
    }
  }
  create_folder(out.parent_path());
  remove_dead_drafts(out.parent_path());
}

void report_guarded_cells(const World& world, std::int64_t cells) {
  if (cells == 0) return;
  say(world, fmt::format("{} cell(s) begin with an added ', so that no spreadsheet runs them; an "
                         "--out that ends in .h5 has the exact text",
                         cells));
}

void keep_earlier_results(const World& world, const std::filesystem::path& file) {
  if (const auto aside = set_aside(file)) say(world, "earlier results: " + aside->string());
}

}  // namespace sparsedist
