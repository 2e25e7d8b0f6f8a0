#include "apps/run/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "apps/run/console.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/job/plan_file.hpp"
#include "io/results/csv.hpp"
#include "io/results/recommendations.hpp"
#include "io/results/run_folder.hpp"

namespace sparsedist {
namespace {

bool is_hdf5_output(const std::filesystem::path& path, OutputKind kind) try {
  const h5::File file = h5::File::open(path);
  const std::string format = file.format_name();
  if (kind == OutputKind::data_set) return format == data_format.name && file.has("/conversion");
  if (kind == OutputKind::compact_model) return file.has_attribute("compact_bits");
  if (kind == OutputKind::items)
    return format == vectors_format.name && file.has_attribute("model");
  if (kind == OutputKind::recommendations) return format == recommendations_format.name;
  return format == (kind == OutputKind::vectors ? vectors_format : predictions_format).name;
} catch (const InputError&) {
  return false;
}

std::string start_of_file(const std::filesystem::path& path, std::size_t bytes) {
  std::string start(bytes, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  return start;
}

/// A task is usually named after its target, so a file of true values may have the very header of
/// its predictions. But those have as many digits as their type holds.
bool ends_rows_as_predicted(std::string_view rows, const PredictedColumn& last) {
  const bool is_wide = last.kind == PredictedColumn::value;
  std::size_t most_digits = 0;
  for (std::size_t end = 0; (end = rows.find('\n')) != rows.npos; rows.remove_prefix(end + 1)) {
    std::string_view cell = rows.substr(0, end);
    cell.remove_prefix(cell.rfind(',') + 1);
    cell = cell.substr(0, cell.find('e'));
    if (cell.find_first_not_of("-.0123456789") != cell.npos) continue;
    cell.remove_prefix(std::min(cell.size(), cell.find_first_of("123456789")));
    most_digits = std::max<std::size_t>(most_digits, cell.size() - std::ranges::count(cell, '.'));
  }
  return is_wide ? most_digits >= 15 : most_digits >= 6 && most_digits <= 9;
}

bool is_prediction_csv(const std::filesystem::path& path, const PredictionHeader& header) {
  std::string own;
  for (const PredictedColumn& column : header.predicted)
    own += csv_cell(column.name) + (&column == &header.predicted.back() ? '\n' : ',');
  const std::string start = start_of_file(path, own.size() + (1 << 17));
  for (std::string_view rest = start;;) {
    if (rest.starts_with(TaskSpec{}.name + '\n')) return true;
    if (!own.empty() && rest.starts_with(own))
      return ends_rows_as_predicted(rest.substr(own.size()), header.predicted.back());
    const auto next = std::ranges::find_if(header.copyable, [&](const std::string& name) {
      return rest.starts_with(csv_cell(name) + ',');
    });
    if (next == header.copyable.end()) return false;
    rest.remove_prefix(csv_cell(*next).size() + 1);
  }
}

bool is_output(const std::filesystem::path& path, OutputKind kind, const PredictionHeader& header) {
  if (kind == OutputKind::onnx) return false;  // only the program can tell
  if (kind == OutputKind::plan) return is_plan_file(path);
  if (path.extension() != ".csv") return is_hdf5_output(path, kind);
  if (kind == OutputKind::recommendations)
    return start_of_file(path, recommendations_header.size()) == recommendations_header;
  if (kind != OutputKind::vectors)
    return kind == OutputKind::predictions && is_prediction_csv(path, header);
  const std::string start = start_of_file(path, 1 << 16);
  const std::string_view line = std::string_view(start).substr(0, start.find('\n'));
  return line.starts_with("id,v0") && line.find_last_not_of(",v0123456789") == 1;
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
                    std::span<const std::string> inputs, const PredictionHeader& header) {
  std::error_code error;
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(out, input, error)) {
      throw InputError("--out {} would replace the input {}", out.string(), input);
    }
  }
  if (exists(out, error)) {
    if (!is_regular_file(out, error))
      throw InputError("--out {} is a folder or a device", out.string());
    if (!overwrite && file_size(out, error) > 0 && !is_output(out, kind, header)) {
      constexpr std::array kinds{"file of predictions",
                                 "file of vectors",
                                 "pruned model",
                                 "converted data set",
                                 "plan",
                                 "file of recommendations",
                                 "exported model",
                                 "export's file of items"};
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
