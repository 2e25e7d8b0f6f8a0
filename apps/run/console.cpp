#include "apps/run/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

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

std::string format_metric(double value) {
  return std::isnan(value) ? "undefined" : fmt::format("{:.4f}", value);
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

std::string format_metrics(const ClickMetrics& metrics) {
  return fmt::format("AUC {}, log loss {}, NE {}, calibration {} ({} samples)",
                     format_metric(metrics.auc), format_metric(metrics.logloss),
                     format_metric(metrics.ne), format_metric(metrics.calibration),
                     metrics.samples);
}

}  // namespace sparsedist
