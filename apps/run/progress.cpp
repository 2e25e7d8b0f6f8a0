#include "apps/run/progress.hpp"

#include <algorithm>

#include "apps/run/console.hpp"
#include "apps/run/stopping.hpp"
#include "mpi/environment.hpp"

namespace sparsedist {

Progress::Progress(const World& world, std::int64_t first_step, std::int64_t end_step)
    : world_(world),
      is_terminal_(output_is_terminal()),
      is_watched_(environment_switch("SPARSEDIST_PROGRESS")),
      first_step_(first_step),
      end_step_(end_step),
      step_(first_step),
      began_(elapsed_seconds()) {}

void Progress::add_step(double loss, std::int64_t samples, double seconds) {
  if (!world_.is_root()) return;
  ++step_;
  window_.loss_sum += loss * samples;
  window_.samples += samples;
  window_.seconds += seconds;
  // A log gets its first lines soon, and later ones a minute apart.
  const double period =
      is_terminal_ || is_watched_ ? 0.2 : std::clamp((elapsed_seconds() - began_) / 5, 2., 60.);
  if (window_.seconds >= period || step_ == end_step_) display();
}

void Progress::display() {
  const double left = (elapsed_seconds() - began_) / (step_ - first_step_) * (end_step_ - step_);
  const std::string line = fmt::format("step {}/{}  loss {:.4f}  {:.0f} samples/s  {} left", step_,
                                       end_step_, window_.loss_sum / window_.samples,
                                       window_.samples / window_.seconds, format_seconds(left));
  window_ = {};
  if (!is_terminal_ || step_ == end_step_) return say(world_, line);
  constexpr int width = 16;
  draw_bar(fmt::format("[{:<{}}] {}", std::string(width * step_ / end_step_, '#'), width, line));
}

}  // namespace sparsedist
