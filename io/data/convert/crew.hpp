#pragma once

#include <functional>
#include <vector>

#include "mpi/serialize.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Ranks that work in rounds. A rank that throws tells the others in the next round, so all of
/// them soon throw the same error: the lowest failing rank's.
class Crew {
 public:
  using Work = std::function<void(Crew&)>;

  /// Collective.
  static void run(World& world, const Work& work);

  int rank() const { return is_alone_ ? 0 : world_.rank(); }
  int size() const { return is_alone_ ? 1 : world_.size(); }
  bool is_leader() const { return rank() == 0; }
  void report_progress() { world_.poll(); }

  /// A round: returns every member's value.
  template <class T>
  std::vector<T> exchange(const T& value) {
    std::vector<T> values;
    for (const Bytes& bytes : exchange_bytes(serialize(value))) {
      values.push_back(deserialize<T>(bytes));
    }
    return values;
  }

  /// A round: only the leader calls `make`, and every member gets the result.
  template <class Make>
  auto from_leader(Make&& make) {
    return std::move(exchange(is_leader() ? make() : decltype(make()){})[0]);
  }

  /// A round that only waits for the other members.
  void meet() { exchange_bytes({}); }

  /// Gives each rank a crew of its own for `work`, and returns when all are done.
  void split_up(const Work& work);

 private:
  struct Message;

  explicit Crew(World& world) : world_(world) {}
  std::vector<Bytes> exchange_bytes(Bytes bytes);
  std::vector<Message> round(const Message& message);

  World& world_;
  bool is_alone_ = false;
  bool all_know_of_failure_ = false;
};

}  // namespace sparsedist
