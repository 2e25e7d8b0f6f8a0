#pragma once

// What the commands say. Only rank 0 speaks.

#include <span>
#include <string>
#include <string_view>

#include "lib/metrics/evaluation.hpp"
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

/// As in "2h05m".
std::string format_seconds(double seconds);
/// As in "AUC 0.7890, log loss ... (40 samples)". Each of several tasks adds a line.
std::string format_metrics(const Evaluation& evaluation);
/// Why metrics are undefined.
std::vector<std::string> warnings_about(const Evaluation& evaluation);
/// Whether it is of retrieval, and the most popular items have the better NDCG.
bool trails_popular(const Evaluation& evaluation);
/// A line for each segment of each task.
void say_segments(const World& world, const Evaluation& evaluation);

}  // namespace sparsedist
