#include <sparsedist/pipeline.hpp>
#include <utility>

#include "apps/library/world_state.hpp"
#include "io/files/whole_file.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist::v1 {

const char* version() { return SPARSEDIST_VERSION; }

int World::rank() const { return state_.world.rank(); }
int World::size() const { return state_.world.size(); }

std::vector<Bytes> World::gather(const std::function<Bytes()>& function) {
  // A rank that waits here must not owe another the start of an exchange.
  const auto flush = [&] {
    if (state_.pipeline) state_.pipeline->flush();
  };
  flush();
  return sparsedist::run_on_ranks(state_.world, [&] {
    Bytes value = function();
    flush();
    return value;
  });
}

void launch(const std::function<void(World&)>& program) {
  static bool was_called = false;
  if (std::exchange(was_called, true)) throw Error("launch can be called once, as MPI starts once");
  sparsedist::World ranks;
  ranks.on_abort(remove_own_drafts);
  try {
    World::State state{ranks, share_kernels(ranks)};
    World world(state);
    program(world);
  } catch (const std::exception& error) {
    ranks.fail(error);
  }
}

}  // namespace sparsedist::v1
