#pragma once

#include <cstdint>
#include <vector>

namespace sparsedist {

/// The shares of a log's events whose user had that item, or that time, in an earlier one.
struct Repeats {
  double items = 0, times = 0;
};

/// All the events of some of a log's users, which show what scattered rows cannot.
class UserSample {
 public:
  /// Its parts are hashes of the cells; see key_of.
  struct Event {
    std::uint32_t user, item, time;
  };

  void add(Event event);
  Repeats repeats() const { return {repeated(&Event::item), repeated(&Event::time)}; }

 private:
  double repeated(std::uint32_t Event::*part) const;

  std::vector<Event> events_;
  std::uint32_t highest_user_ = UINT32_MAX;
};

}  // namespace sparsedist
