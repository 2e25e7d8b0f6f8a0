#include "io/data/suggest/user_sample.hpp"

#include <algorithm>

namespace sparsedist {

void UserSample::add(Event event) {
  constexpr std::size_t most_events = 1 << 20;
  if (event.user == 0 || event.item == 0 || event.user > highest_user_) return;
  events_.push_back(event);
  while (events_.size() > most_events) {
    highest_user_ /= 2;
    std::erase_if(events_, [&](Event kept) { return kept.user > highest_user_; });
  }
}

double UserSample::repeated(std::uint32_t Event::*part) const {
  std::vector<std::uint64_t> pairs;
  for (const Event& event : events_) {
    if (event.*part != 0) pairs.push_back(std::uint64_t{event.user} << 32 | event.*part);
  }
  std::ranges::sort(pairs);
  const auto repeats = pairs.end() - std::unique(pairs.begin(), pairs.end());
  return static_cast<double>(repeats) / std::max<double>(std::ssize(events_), 1);
}

}  // namespace sparsedist
