#pragma once

#include <cstdint>

#include "mpi/world.hpp"

namespace sparsedist {

/// Loss, speed and time left: a bar on a terminal, and a plain line now and then in a log.
class Progress {
 public:
  Progress(const World& world, std::int64_t first_step, std::int64_t end_step);

  void add_step(double loss, std::int64_t samples, double seconds);

 private:
  /// The steps since the last display.
  struct Window {
    double loss_sum = 0;
    double samples = 0;
    double seconds = 0;
  };

  void display();

  const World& world_;
  bool is_terminal_;
  bool is_watched_;  ///< by a program that draws a bar of its own from the lines
  std::int64_t first_step_;
  std::int64_t end_step_;
  std::int64_t step_;
  double began_;
  Window window_;
};

}  // namespace sparsedist
