#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "io/data/text.hpp"
#include "io/job/key_help.hpp"

namespace sparsedist {

Status keys_command(World& world, const KeysOptions& options) {
  const std::string table = key_table(options.part);
  if (table.empty()) throw InputError("no key holds {}", in_quotes(options.part));
  say(world, trim(table));
  return Status::done;
}

}  // namespace sparsedist
