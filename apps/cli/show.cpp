#include <algorithm>
#include <numeric>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "io/job/job.hpp"
#include "io/model/model_file.hpp"
#include "io/results/results.hpp"
#include "io/results/run_folder.hpp"
#include "lib/executor/phase.hpp"

namespace sparsedist {
namespace {

template <class T>
double total_of(const std::vector<T>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// A run that says it is running, while no job has its folder, was killed.
std::string text_attribute(const h5::File& file, const std::string& name) {
  if (name == "format") return file.format_name();
  const std::string text = file.string_attribute(name);
  const auto folder = std::filesystem::absolute(file.file_name()).parent_path();
  return name == "status" && text == "running" && !is_in_use(folder)
             ? "killed; --resume continues the run"
             : text;
}

void show_attributes(const World& world, const h5::File& file) {
  for (const std::string& name : file.attribute_names()) {
    const h5::Type type = file.attribute_type(name);
    if (type == h5::Type::other) continue;
    const std::string value = type == h5::Type::string ? text_attribute(file, name)
                              : is_integer(type)
                                  ? std::to_string(file.attribute<std::int64_t>(name))
                                  : fmt::format("{}", file.attribute<double>(name));
    if (!value.empty()) say(world, fmt::format("{:<20} {}", name, value));
  }
}

void show_history(const World& world, const h5::File& file) {
  const auto column = [&](const char* path) { return file.dataset(path).read_all<double>(); };
  if (const auto loss = column("/steps/loss"); !loss.empty()) {
    const double samples = total_of(column("/steps/samples"));
    const double seconds = total_of(column("/steps/seconds"));
    say(world, fmt::format("\n{} steps in {}, at {:.0f} samples/s; loss from {:.4f} to {:.4f}",
                           loss.size(), format_seconds(seconds), samples / seconds, loss.front(),
                           loss.back()));
  }
  const EvalRows evals = read_evaluations(file);
  const std::int64_t best =
      file.has_attribute("best_step") ? file.attribute<std::int64_t>("best_step") : -1;
  for (std::size_t i = 0; i < evals.step.size(); ++i) {
    const bool is_best = evals.step[i] == best;
    if (!is_best && i + 1 < evals.step.size()) continue;
    say(world, fmt::format("evaluation after step {}{}: {}", evals.step[i],
                           is_best ? ", which is model.h5" : "", format_metrics(evals.at(i))));
  }
}

void show_compact_tables(const World& world, const ModelFile& model) {
  say(world, "");
  const Job job = parse_stored_job(model.header().job, model.name());
  for (const TableSpec& table : job.tables) {
    const auto ids = model.file().dataset(fmt::format("/tables/{}/ids", h5::escape(table.name)));
    say(world, fmt::format("table {}: {} of {} rows, {} wide, {} bits a weight", table.name,
                           ids.elements(), table.rows, table.dim, model.header().compact_bits));
  }
}

void show_phases(const World& world, const h5::File& file) {
  if (!file.has("/ranks/phase_seconds")) return;
  say(world, fmt::format("\n{:<24} {:>10} {:>10} {:>12}", "phase (slowest rank)", "seconds",
                         "exposed", "sent by all"));
  for (const char* phase : names(Phase{})) {
    if (!file.has(fmt::format("/ranks/phase_seconds/{}", phase))) continue;
    const auto of_ranks = [&](const char* group) {
      return file.dataset(fmt::format("/ranks/{}/{}", group, phase)).read_all<double>();
    };
    const auto largest = [&](const char* group) {
      const auto values = of_ranks(group);
      return values.empty() ? 0 : std::ranges::max(values);
    };
    say(world,
        fmt::format("{:<24} {:>10.3f} {:>10.3f} {:>12}", phase, largest("phase_seconds"),
                    largest("exposed_seconds"), format_bytes(total_of(of_ranks("bytes_sent")))));
  }
}

void show_datasets(const World& world, const h5::File& file, const std::string& group) {
  if (group != "/" && !file.has(group)) return;
  say(world, "");
  for (const std::string& path : file.datasets_under(group)) {
    const h5::Dataset dataset = file.dataset(path);
    say(world, fmt::format("{:<40} {}", path, h5::describe_array(dataset.type(), dataset.shape())));
  }
}

}  // namespace

Status show_command(World& world, const ShowOptions& options) {
  const h5::File file = h5::File::open(options.file);
  const std::string format = file.format_name();
  const auto known = std::ranges::find(hdf5_formats, format, &FileFormat::name);
  if (known == hdf5_formats.end()) {
    throw InputError("{}: sparsedist did not write this file: it lacks our attribute 'format'",
                     options.file);
  }
  file.expect_version(*known);
  std::optional<ModelFile> model;
  if (format == model_format.name) model.emplace(options.file).verify(world);

  show_attributes(world, file);
  if (model) {
    show_history(world, file);
    if (model->header().compact_bits) show_compact_tables(world, *model);
    show_datasets(world, file, "/tables");
    show_datasets(world, file, "/dense");
    say(world, "\nevery checksum matches");
  } else if (format == results_format.name) {
    show_history(world, file);
    show_phases(world, file);
  } else {
    show_datasets(world, file, "/");
  }
  return Status::done;
}

}  // namespace sparsedist
