#pragma once

// What the commands say. Only rank 0 speaks.

#include <span>
#include <string>
#include <string_view>

#include "lib/metrics/click_metrics.hpp"
#include "lib/spec/byte_sizes.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// A line on standard output, in place of any progress bar.
void say(const World& world, std::string_view line);
void warn(const World& world, std::string_view warning);
void warn(const World& world, std::span<const std::string> warnings);

/// A line that the next one replaces. Only for a terminal.
void draw_bar(std::string_view line);
bool output_is_terminal();

/// As in "2h05m" and "AUC 0.7890, log loss ...".
std::string format_seconds(double seconds);
std::string format_metrics(const ClickMetrics& metrics);

}  // namespace sparsedist
