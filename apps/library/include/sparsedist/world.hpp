#pragma once

#include <functional>
#include <sparsedist/detail/serialize.hpp>
#include <sparsedist/version.hpp>
#include <type_traits>
#include <vector>

namespace sparsedist::v1 {

class Pipeline;

/// The ranks of this job. Only the thread that called launch() may use it.
class World {
 public:
  int rank() const;
  int size() const;

  World(const World&) = delete;
  World& operator=(const World&) = delete;

 private:
  friend void launch(const std::function<void(World&)>& program);
  template <class Function>
  friend auto run_on_ranks(World& world, Function&& function);
  friend class Pipeline;

  struct State;
  explicit World(State& state) : state_(state) {}
  std::vector<Bytes> gather(const std::function<Bytes()>& function);

  State& state_;
};

/// Starts MPI, picks this rank's device and threads, runs `program`, and ends MPI. Call it once.
///
/// An exception that leaves `program` on any rank ends every rank with one message. The exit status
/// is then 2 for a bad job, model or data, and otherwise 1.
void launch(const std::function<void(World&)>& program);

/// Runs `function()` on every rank. Rank 0 gets the return values in rank order; the others get an
/// empty vector. A value may be of any trivially copyable type; a string, container, optional,
/// variant, pair or tuple of values; or a struct that lists its members:
///
///   auto members() { return std::tie(host, losses); }
///
/// It flushes any Pipeline, before and after.
///
/// If it throws and every rank gets here promptly, all ranks throw a std::runtime_error with the
/// lowest failed rank's message. If the others are held up, the job ends with that message.
template <class Function>
auto run_on_ranks(World& world, Function&& function) {
  using Result = std::decay_t<std::invoke_result_t<Function>>;
  if constexpr (std::is_void_v<Result>) {
    world.gather([&] { return function(), Bytes{}; });
  } else {
    std::vector<Result> results;
    for (const Bytes& bytes : world.gather([&] { return serialize(function()); })) {
      results.push_back(deserialize<Result>(bytes));
    }
    return results;
  }
}

}  // namespace sparsedist::v1
