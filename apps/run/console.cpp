#include "apps/run/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "io/data/text.hpp"

namespace sparsedist {
namespace {

constexpr const char* erase_line = "\r\033[K";
bool bar_is_drawn = false;

void put(std::FILE* stream, const std::string& text) {
  std::fputs(text.c_str(), stream);  // a log that cannot be written must not end a run
  std::fflush(stream);
}

void erase_bar() {
  if (std::exchange(bar_is_drawn, false)) put(stdout, erase_line);
}

/// Where a process's standard output leads, or nothing if that cannot be seen.
std::string output_of(pid_t process) {
  std::error_code unknown;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", process), unknown);
}

pid_t parent_of(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5));
  }
  return 0;
}

std::string format_metric(Measure measure, double value) {
  const Metric metric = measure.metric;
  if (measure.k > 0) return fmt::format("{} {:.4f}", measure.name(), value);
  constexpr std::array titles{"AUC", "GAUC",        "log loss", "NE",  "RMSE",
                              "MAE", "calibration", "accuracy", "loss"};
  static_assert(titles.size() == static_cast<std::size_t>(Metric::hit));
  const char* title = titles.at(static_cast<std::size_t>(metric));
  if (std::isnan(value)) return fmt::format("{} undefined", title);
  const bool has_unit = metric == Metric::rmse || metric == Metric::mae;
  if (has_unit && value < 0.1) return fmt::format("{} {:.4g}", title, value);
  return fmt::format("{} {:.4f}", title, value);
}

bool is_of_label_alone(const Evaluation& evaluation) {
  return evaluation.tasks.size() == 1 && evaluation.tasks[0].name == TaskSpec{}.name;
}

std::string format_figures(Figures figures, const Evaluation& evaluation) {
  auto& values = figures.values;
  if (values.contains(Metric::logloss)) values.erase(Metric::loss);  // they are the same
  if (is_of_label_alone(evaluation) && values.contains(Metric::auc)) values.erase(Metric::accuracy);
  std::string text;
  for (const auto& [measure, value] : values) {
    if (measure.is_baseline()) continue;
    text += (text.empty() ? "" : ", ") + format_metric(measure, value);
    if (measure.k > 0) text += fmt::format(" (popular {:.4f})", figures[measure.baseline()]);
  }
  const bool is_of_users = !values.empty() && values.begin()->first.k > 0;
  return fmt::format("{} ({} {})", text, figures.samples, is_of_users ? "users" : "samples");
}

}  // namespace

void say(const World& world, std::string_view line) {
  if (!world.is_root()) return;
  erase_bar();
  put(stdout, fmt::format("{}\n", line));
}

void warn(const World& world, std::string_view warning) {
  if (!world.is_root()) return;
  erase_bar();
  put(stderr, fmt::format("warning: {}\n", warning));
}

void warn(const World& world, std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) warn(world, warning);
}

void draw_bar(std::string_view line) {
  winsize size{};
  const bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  put(stdout, fmt::format("{}{}\r", erase_line, line.substr(0, (is_known ? size.ws_col : 80) - 1)));
  bar_is_drawn = true;
}

bool output_is_terminal() {
  if (!isatty(STDOUT_FILENO)) return false;
  if (!std::getenv("OMPI_COMM_WORLD_SIZE")) return true;
  // mpirun gives every rank a pseudo-terminal, wherever its own output goes. Wrappers between the
  // two, such as a script or a profiler, share the rank's.
  const std::string own = output_of(getpid());
  pid_t launcher = getppid();
  while (launcher > 0 && output_of(launcher) == own) launcher = parent_of(launcher);
  const std::string device = output_of(launcher);
  return device.starts_with("/dev/pts/") || device.starts_with("/dev/tty");
}

std::string format_seconds(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 60) return fmt::format("{:.1f}s", seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_metrics(const Evaluation& evaluation) {
  if (is_of_label_alone(evaluation)) return format_figures(evaluation.tasks[0].figures, evaluation);
  const auto line_of = [&](const TaskEvaluation& task) {
    return fmt::format("{}: {}", task.name, format_figures(task.figures, evaluation));
  };
  if (evaluation.tasks.size() == 1) return line_of(evaluation.tasks[0]);
  std::string text =
      format_figures({evaluation.samples, {{Metric::loss, evaluation.loss}}}, evaluation);
  for (const TaskEvaluation& task : evaluation.tasks) text += "\n  " + line_of(task);
  return text;
}

bool trails_popular(const Evaluation& evaluation) {
  for (const TaskEvaluation& task : evaluation.tasks) {
    for (const auto& [measure, value] : task.figures.values) {
      if (measure.metric == Metric::ndcg) return value < task.figures[measure.baseline()];
    }
  }
  return false;
}

std::vector<std::string> warnings_about(const Evaluation& evaluation) {
  std::vector<std::string> warnings;
  for (const TaskEvaluation& task : evaluation.tasks) {
    const auto is_undefined = [&](Metric metric) {
      return task.figures.values.contains(metric) && std::isnan(task.figures[metric]);
    };
    const std::string about = is_of_label_alone(evaluation) ? "" : "task " + task.name + ": ";
    if (task.figures.samples == 0) {
      warnings.push_back(about + "no evaluation sample has a target, so its metrics are undefined");
    } else if (is_undefined(Metric::auc)) {
      warnings.push_back(about + "the evaluation samples hold one class only, so AUC is undefined");
    } else if (is_undefined(Metric::gauc)) {
      warnings.push_back(about + "no group has samples of both classes, so GAUC is undefined");
    }
  }
  return warnings;
}

void say_segments(const World& world, const Evaluation& evaluation) {
  for (const TaskEvaluation& task : evaluation.tasks) {
    const std::string of_task = evaluation.tasks.size() == 1 ? "" : task.name + ", ";
    for (const SegmentFigures& segment : task.segments) {
      say(world, fmt::format("  {}{} {}: {}", of_task, segment.column, in_quotes(segment.value),
                             format_figures(segment.figures, evaluation)));
    }
  }
}

}  // namespace sparsedist
