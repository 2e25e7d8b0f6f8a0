#include "apps/commands.hpp"
#include "apps/console.hpp"
#include "io/job/job.hpp"
#include "lib/models/models.hpp"
#include "lib/sharding/planner.hpp"

namespace sparsedist {
namespace {

double weight_bytes(const Shard& shard) { return 4.0 * shard.rows * shard.columns; }

std::string placement_of(const TablePlan& table) {
  const Shard& first = table.shards.front();
  if (table.shards.size() == 1) return fmt::format("rank {}", first.rank);
  if (table.sharding == Sharding::data_parallel) return "every rank";
  return fmt::format("{} shards of up to {} rows, from rank {}", table.shards.size(), first.rows,
                     first.rank);
}

void print_shards(const World& world, const Graph& graph, const ShardingPlan& plan, int ranks) {
  constexpr const char* table_row = "{:<20} {:>12} {:>5}  {:<14} {}";
  say(world, fmt::format(table_row, "table", "rows", "dim", "sharding", "placement"));
  std::vector<double> bytes(ranks);
  std::vector<int> shards(ranks);
  for (std::size_t t = 0; t < plan.size(); ++t) {
    const TableSpec& table = graph.tables[t];
    say(world, fmt::format(table_row, table.name, table.rows, table.dim, name_of(plan[t].sharding),
                           placement_of(plan[t])));
    for (const Shard& shard : plan[t].shards) {
      bytes[shard.rank] += weight_bytes(shard);
      ++shards[shard.rank];
    }
  }
  constexpr const char* rank_row = "{:>6} {:>7} {:>14}";
  say(world, '\n' + fmt::format(rank_row, "rank", "shards", "table weights"));
  for (int rank = 0; rank < ranks; ++rank) {
    say(world, fmt::format(rank_row, rank, shards[rank], format_bytes(bytes[rank])));
  }
}

}  // namespace

Status plan_command(World& world, const PlanOptions& options) {
  const Job job = load_job(options.job, options.settings);
  warn(world, job.warnings);
  const Graph graph = trace_model(job.model, declared_schema(job.data), job.tables);
  const ShardingPlan plan = plan_sharding(graph, job.train.batch, options.ranks);
  say(world, describe(graph));
  say(world, chart(job.pipeline.schedule));
  print_shards(world, graph, plan, options.ranks);
  return Status::done;
}

}  // namespace sparsedist
