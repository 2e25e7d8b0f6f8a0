#pragma once

#include <cstdint>
#include <vector>

namespace sparsedist {

/// All the events of some of a log's users, which show what scattered rows cannot.
class UserSample {
 public:
  /// Its parts are hashes of the cells; see key_of.
  struct Event {
    std::uint32_t user, item, time;
  };

  void add(Event event);

  /// The share of events whose user had that item in an earlier one.
  double repeated_items() const { return repeated(&Event::item); }
  double repeated_times() const { return repeated(&Event::time); }

 private:
  double repeated(std::uint32_t Event::*part) const;

  std::vector<Event> events_;
  std::uint32_t highest_user_ = UINT32_MAX;
};

}  // namespace sparsedist
